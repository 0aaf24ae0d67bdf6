import { expireWithTimerDuties } from "../runtime/expire-partitions.js";
import { lambdaHandler } from "../runtime/lambda.js";

export const handler = lambdaHandler("expire-partitions", expireWithTimerDuties);
