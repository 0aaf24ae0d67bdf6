import { deployedCleaner } from "../runtime/clean-scratch.js";
import { lambdaHandler } from "../runtime/lambda.js";

export const handler = lambdaHandler("clean-scratch", deployedCleaner);
