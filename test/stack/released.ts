import { readFileSync } from "node:fs";

/** What `npm run package -- --stage prod` wrote in version 0.1.0, given the parameters below. */
export const RELEASED = JSON.parse(
  readFileSync(new URL("../fixtures/released-template.json", import.meta.url), "utf8"),
);

/** What `tablekeeper stack --stage prod` wrote in version 0.2.0, with every part turned on. */
export const RELEASED_0_2 = JSON.parse(
  readFileSync(new URL("../fixtures/released-template-0.2.0.json", import.meta.url), "utf8"),
);

export const RELEASED_PARAMETERS = {
  LAKE_BUCKETS: "acme-lake",
  PURGE_LOCATIONS: "s3://acme-lake/sales/",
  ALARM_EMAIL: "lake@example.com,oncall@example.com",
  EVENT_TOPICS: "arn:aws:sns:us-east-1:123456789012:uploads",
};
