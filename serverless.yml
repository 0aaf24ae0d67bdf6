service: tablekeeper
frameworkVersion: "4"

# A deployment does not remember its parameters, so keep each stage's here. --param overrides them.
# docs/reference/settings.md lists them all.
#
# params:
#   prod:
#     LAKE_BUCKETS: acme-lake,acme-logs
#     DRY_RUN: true

# Bundles the functions, and adds the stack that follows from the parameters: the same one that `tablekeeper stack`
# writes.
plugins:
  - ./infra/stack/plugin.mjs

provider:
  name: aws
  runtime: nodejs24.x
  region: ${env:AWS_REGION, env:AWS_DEFAULT_REGION, "us-east-1"}
  versionFunctions: false
  deploymentBucket:
    blockPublicAccess: true

package:
  individually: true

# Listed so that `osls invoke` and `osls logs` know them.
functions:
  discover-partitions:
    handler: discover-partitions.handler
  register-objects:
    handler: register-objects.handler
  expire-partitions:
    handler: expire-partitions.handler
  restore-partitions:
    handler: restore-partitions.handler
  clean-scratch:
    handler: clean-scratch.handler
  hold-deletions:
    handler: hold-deletions.handler
