# tablekeeper's stack in native resources. blueprint.json holds the functions, rights, alarms and graphs, and is made
# from the same tables as the CloudFormation template. The files here work out what depends on the variables.
#
# Names and ARNs are put together here and not read from resources, so that a plan shows every policy in full.

terraform {
  required_version = ">= 1.9"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.22, < 7"
    }
  }
}

data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  blueprint = jsondecode(file("${path.module}/blueprint.json"))
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region
  name      = "tablekeeper-${var.stage}"
  tags      = merge(var.tags, { "tablekeeper:stack" = local.name })

  # What the ARN of each of the stack's own resources starts with, by service.
  arn = {
    for service in ["cloudwatch", "events", "logs", "sns", "sqs"] :
    service => "arn:${local.partition}:${service}:${local.region}:${local.account}"
  }
  s3_arn = "arn:${local.partition}:s3::"

  # Each location ends in one slash, so that s3://lake/sales can never match s3://lake/salesforce.
  typed_places = {
    purge   = var.purge_locations
    scratch = var.scratch_roots
    staging = var.staging_locations
    roles   = keys(var.roles)
    lake    = var.lake_buckets
    events  = var.event_buckets == null ? var.lake_buckets : var.event_buckets
    state   = [var.state_location == null ? "${local.name}-${local.account}-${local.region}" : var.state_location]
  }
  places = {
    for kind, list in local.typed_places : kind => [
      for path in [for typed in list : "${replace(trimprefix(typed, "s3://"), "/[/]+$/", "")}/"] : {
        uri    = "s3://${path}"
        bucket = split("/", path)[0]
        key    = join("/", slice(split("/", path), 1, length(split("/", path))))
        # In a policy, $ starts a variable.
        arn = "${local.s3_arn}:${replace(path, "$", "$${$}")}"
      }
    ]
  }
  state = local.places.state[0]

  functions = {
    for one in local.blueprint.functions : one.name => {
      description   = one.description
      metrics       = one.metrics
      deployed_name = "${local.name}-${one.name}"
      queue         = try(one.queue, "") == "work" && var.queue_url == "none" ? null : try(one.queue, null)
      schedule      = try(local.schedules[one.timer], null)
      # The timeout for events is short, because SQS delivers a failed event again only after six timeouts.
      timeout = try(one.queue, "") == "events" ? 60 : local.timeout
    }
  }
  function_names = local.blueprint.functions[*].name
  timers         = { for name, one in local.functions : name => one if one.schedule != null }
  readers        = { for name, one in local.functions : name => one if one.queue != null }

  seconds_in = { s = 1, m = 60, h = 3600, d = 86400 }
  timeout    = regex("\\d+", var.timeout) * local.seconds_in[regex("[sm]", var.timeout)]

  reachable = concat(local.places.lake, local.places.roles)
  deleted   = concat(local.places.purge, local.places.scratch)
  unreachable = [
    for place in concat(local.deleted, local.places.staging, local.places.events) : place.uri
    if !anytrue([for part in local.reachable : startswith(place.uri, part.uri) || startswith(part.uri, place.uri)])
  ]
}

# The rules that span several variables. Every function waits for them.
resource "terraform_data" "checks" {
  lifecycle {
    precondition {
      condition     = length(local.unreachable) == 0
      error_message = "${join(", ", local.unreachable)} is in none of lake_buckets. Add the bucket."
    }
    precondition {
      condition = !anytrue([
        for place in local.deleted : startswith(place.uri, local.state.uri) || startswith(local.state.uri, place.uri)
      ])
      error_message = "state_location overlaps purge_locations or scratch_roots, where data is deleted. Move the state location elsewhere."
    }
    precondition {
      condition     = !anytrue([for part in local.reachable : startswith(part.uri, local.state.uri)])
      error_message = "state_location contains part of the lake. Give the state a prefix of its own, such as ${local.state.uri}tablekeeper/."
    }
    precondition {
      condition = alltrue([
        for arn in compact([var.queue_kms_key, var.topic_kms_key, var.log_kms_key, var.alarm_topic]) :
        split(":", arn)[3] == local.region
      ])
      error_message = "queue_kms_key, topic_kms_key, log_kms_key and alarm_topic must be in ${local.region}, as the stack is."
    }
    precondition {
      condition     = alltrue([for schedule in values(local.schedules) : schedule.gap <= 6 * 86400])
      error_message = "A schedule is too rare for an alarm to watch, or never fires. Choose a schedule that runs at least every six days."
    }
    precondition {
      # Less the state location and the queue's URL, which the module adds.
      condition     = length(jsonencode(local.variables)) <= 4096 - 300
      error_message = "The settings are over Lambda's limit of 4 KB. Use fewer, wider prefixes and patterns."
    }
  }
}

# A module of its own, so that a single `terraform state rm` keeps the whole bucket through a destroy.
module "state" {
  source = "./state"
  count  = var.state_location == null ? 1 : 0

  bucket  = local.state.bucket
  arn     = "${local.s3_arn}:${local.state.bucket}"
  kms_key = try(var.state_kms_keys[0], null)
  tags    = local.tags
}
