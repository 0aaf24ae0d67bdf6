locals {
  # A setting that is not given is left out, so that the functions' own default applies.
  settings = {
    CATALOG_ID          = var.catalog_id
    DATABASE_PATTERN    = var.database_pattern
    TABLE_PATTERN       = var.table_pattern
    TABLE_TYPES         = var.table_types == null ? null : coalesce(join(",", var.table_types), "none")
    DISCOVER_BY_DEFAULT = var.discover_by_default
    TABLE_CONCURRENCY   = var.table_concurrency
    PURGE_LOCATIONS     = join(",", local.places.purge[*].uri)
    PURGE_DELAY         = var.purge_delay
    MIN_RETENTION       = var.min_retention
    REFERENCES_IGNORE   = var.references_ignore
    ERASABLE_TABLES     = var.erasable_tables
    SCRATCH_ROOTS       = join(",", local.places.scratch[*].uri)
    SCRATCH_MAX_IDLE    = var.scratch_max_idle
    STAGING_LOCATIONS   = join(",", local.places.staging[*].uri)
    STAGING_MAX_IDLE    = var.staging_max_idle
    STAGING_NAMES       = join(",", var.staging_names)
    LEASE_TTL           = var.lease_ttl
    ROLES               = join(",", formatlist("%s=%s", local.places.roles[*].uri, values(var.roles)))
    DRY_RUN             = var.dry_run
  }
  variables = {
    for name, value in local.settings : "TABLEKEEPER_${name}" => tostring(value) if value != null && value != ""
  }
  zip_directory = coalesce(var.zip_directory, "${path.module}/../../dist")
  queue_origin  = "https://sqs.${local.region}.${data.aws_partition.current.dns_suffix}/${local.account}"
}

resource "aws_cloudwatch_log_group" "function" {
  for_each = local.functions

  name              = "/aws/lambda/${each.value.deployed_name}"
  retention_in_days = var.log_retention_days
  kms_key_id        = var.log_kms_key
  tags              = local.tags
}

resource "aws_lambda_function" "function" {
  for_each = local.functions

  function_name    = each.value.deployed_name
  description      = each.value.description
  filename         = "${local.zip_directory}/${each.key}.zip"
  source_code_hash = filebase64sha256("${local.zip_directory}/${each.key}.zip")
  handler          = "${each.key}.handler"
  runtime          = "nodejs24.x"
  architectures    = ["arm64"]
  role             = local.role_arns[each.key]
  timeout          = each.value.timeout
  memory_size      = var.memory_mb
  tags             = local.tags

  environment {
    variables = merge(
      # Users place holds while the deployment is still a dry run, so dry_run does not apply to hold-deletions.
      { for key, value in local.variables : key => value if each.key != "hold-deletions" || key != "TABLEKEEPER_DRY_RUN" },
      { TABLEKEEPER_STATE_LOCATION = local.state.uri },
      each.value.queue == "work" ? { TABLEKEEPER_QUEUE_URL = "${local.queue_origin}/${each.value.deployed_name}" } : {},
    )
  }

  dynamic "dead_letter_config" {
    for_each = each.value.queue == "events" ? [true] : []
    content {
      target_arn = "${local.arn.sqs}:${each.value.deployed_name}-dead"
    }
  }

  dynamic "vpc_config" {
    for_each = length(var.vpc_subnets) > 0 ? [true] : []
    content {
      subnet_ids         = var.vpc_subnets
      security_group_ids = var.vpc_security_groups
    }
  }

  # The runbook stops a function by reserving it no concurrency. An apply must not end that stop.
  lifecycle {
    ignore_changes = [reserved_concurrent_executions]
  }

  depends_on = [
    terraform_data.checks,
    module.state,
    aws_cloudwatch_log_group.function,
    aws_iam_role_policy.function,
    aws_sqs_queue.queue,
  ]
}

# Lambda refuses a change to a function while another is under way, so each resource below waits for the one before.

# A large table is queued again more often than Lambda's loop detection allows. The workers limit such chains.
resource "aws_lambda_function_recursion_config" "worker" {
  for_each = {
    for name, one in local.readers : name => one
    if one.queue == "work" && !can(regex(local.blueprint.regionsWithoutRecursionSetting, local.region))
  }

  function_name  = aws_lambda_function.function[each.key].function_name
  recursive_loop = "Allow"
}

resource "aws_lambda_event_source_mapping" "reader" {
  for_each = local.readers

  event_source_arn                   = "${local.arn.sqs}:${each.value.deployed_name}"
  function_name                      = aws_lambda_function.function[each.key].function_name
  function_response_types            = ["ReportBatchItemFailures"]
  batch_size                         = each.value.queue == "work" ? min(10, coalesce(var.table_concurrency, 5)) : 1000
  maximum_batching_window_in_seconds = each.value.queue == "work" ? 0 : 1
  tags                               = can(regex(local.blueprint.regionsWithoutMappingTags, local.region)) ? null : local.tags

  scaling_config {
    maximum_concurrency = each.value.queue == "work" ? var.worker_concurrency : var.event_concurrency
  }

  depends_on = [aws_lambda_function_recursion_config.worker]
}

resource "aws_cloudwatch_event_rule" "timer" {
  for_each = local.timers

  name                = "${each.value.deployed_name}-timer"
  schedule_expression = each.value.schedule.expression
  tags                = local.tags
}

resource "aws_lambda_permission" "timer" {
  for_each = local.timers

  statement_id  = "timer"
  function_name = aws_lambda_function.function[each.key].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = "${local.arn.events}:rule/${aws_cloudwatch_event_rule.timer[each.key].name}"

  depends_on = [aws_lambda_function_recursion_config.worker]
}

# The next scheduled run is the retry. Events that piled up during a stop must not all run afterwards.
resource "aws_lambda_function_event_invoke_config" "timer" {
  for_each = local.timers

  function_name                = aws_lambda_function.function[each.key].function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = 300

  depends_on = [aws_lambda_permission.timer]
}

resource "aws_cloudwatch_event_target" "timer" {
  for_each = local.timers

  rule      = aws_cloudwatch_event_rule.timer[each.key].name
  target_id = "${each.key}Schedule"
  arn       = "arn:${local.partition}:lambda:${local.region}:${local.account}:function:${each.value.deployed_name}"

  depends_on = [aws_lambda_function_event_invoke_config.timer]
}

# Lambda deactivates a function in a VPC after 14 idle days, and its next invocation fails. That could be a pause.
resource "aws_cloudwatch_event_rule" "keep_active" {
  for_each = { for name, one in local.functions : name => one if one.schedule == null && length(var.vpc_subnets) > 0 }

  name                = "${each.value.deployed_name}-awake"
  schedule_expression = local.blueprint.keepActive.expression
  tags                = local.tags
}

resource "aws_lambda_permission" "keep_active" {
  for_each = aws_cloudwatch_event_rule.keep_active

  statement_id  = "keep-active"
  function_name = aws_lambda_function.function[each.key].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = "${local.arn.events}:rule/${each.value.name}"

  depends_on = [aws_lambda_function_recursion_config.worker]
}

resource "aws_cloudwatch_event_target" "keep_active" {
  for_each = aws_cloudwatch_event_rule.keep_active

  rule      = each.value.name
  target_id = "${each.key}Schedule"
  arn       = "arn:${local.partition}:lambda:${local.region}:${local.account}:function:${local.name}-${each.key}"
  input     = local.blueprint.keepActive.input

  depends_on = [aws_lambda_permission.keep_active]
}
