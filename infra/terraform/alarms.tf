# The alarms and graphs are rows of blueprint.json. docs/reference/runbook.md says what to do about each alarm.

locals {
  alarm_topic = coalesce(var.alarm_topic, "${local.arn.sns}:${local.name}-alarms")

  # The command names the stack's catalog and state location. With any others it would find nothing in trouble.
  status_command = join(" ", compact([
    var.catalog_id == null ? "" : "TABLEKEEPER_CATALOG_ID=${var.catalog_id}",
    "tablekeeper status --failing --region ${local.region} --state",
    can(regex("^[\\w.:=/+-]+$", local.state.uri)) ? local.state.uri : "'${replace(local.state.uri, "'", "'\\''")}'",
  ]))
  errors_filter = one([for rule in local.blueprint.alarms : rule.shownBy if rule.kind == "timer"])

  gaps = { for name, one in local.functions : name => try(one.schedule.gap, 300) }
  watched = flatten([
    for name in local.function_names : [
      for rule in local.blueprint.alarms : {
        name       = "${local.name}-${name}-${rule.kind}"
        function   = name
        rule       = rule
        queue      = try({ queue = "${local.name}-${name}", deadLetters = "${local.name}-${name}-dead" }[rule.of], null)
        is_silence = !can(rule.above)
        # Longer than the time between runs, so that lasting trouble is one alarm and not one for each run.
        window = (
          can(rule.of) ? 300 :
          !can(rule.above) ? max(3 * local.gaps[name], 1800) :
          max(2 * local.gaps[name], name == "clean-scratch" && length(var.staging_locations) > 0 ? 86400 : 0)
        )
        above = max(
          try(rule.above.seconds, 0),
          try(rule.above.gaps, 0) * local.gaps[name],
          try(rule.above.deliveries, 0) * 6 * local.functions[name].timeout,
        )
        # Events and scratch roots leave no last run for `status` to show.
        command = (
          rule.shownBy == "stage" ? "tablekeeper status --failing --stage ${var.stage} --region ${local.region}" :
          rule.shownBy == "status" && !contains(["register-objects", "clean-scratch"], name) ? local.status_command :
          "aws logs tail /aws/lambda/${local.name}-${name} --region ${local.region} --since 1d --filter-pattern '${rule.shownBy == "status" ? local.errors_filter : rule.shownBy}'"
        )
      }
      if(
        can(rule.of) ? contains(keys(local.readers), name) :
        contains(local.functions[name].metrics, rule.metric) && (can(rule.above) || contains(keys(local.timers), name))
      )
    ]
  ])
  # CloudWatch looks back a day at most in periods under an hour, and a week at most in any.
  alarms = {
    for alarm in local.watched : alarm.name => merge(alarm, {
      period  = alarm.window > 6 * 3600 ? 3600 : 300
      periods = ceil(min(alarm.window, 7 * 86400) / (alarm.window > 6 * 3600 ? 3600 : 300))
    })
  }

  graphs = [
    for graph in local.blueprint.graphs : {
      type   = "metric"
      width  = 8
      height = 6
      properties = {
        title  = graph.title
        region = local.region
        stat   = graph.stat
        period = 300
        view   = "timeSeries"
        metrics = concat(
          [
            for name in local.function_names :
            ["AWS/Lambda", graph.lambda, "FunctionName", "${local.name}-${name}", { label = name }] if can(graph.lambda)
          ],
          [
            for name in local.function_names : ["AWS/SQS", graph.sqs, "QueueName", "${local.name}-${name}", { label = name }]
            if can(graph.sqs) && contains(keys(local.readers), name)
          ],
          [for metric in try(graph.own, []) : [
            for name in local.function_names :
            [local.blueprint.metricNamespace, metric, local.blueprint.metricDimension, "${local.name}-${name}", { label = "${metric}: ${name}" }]
            if contains(local.functions[name].metrics, metric)
          ]]...
        )
      }
    }
  ]
  trouble_query = join(" | ", concat(
    [for name in local.function_names : "SOURCE '/aws/lambda/${local.name}-${name}'"],
    local.blueprint.troubleQuery,
  ))
}

resource "aws_sns_topic" "alarms" {
  count = var.alarm_topic == null ? 1 : 0

  name              = "${local.name}-alarms"
  kms_master_key_id = var.topic_kms_key
  tags              = local.tags
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "OwnAlarms"
        Effect    = "Allow"
        Principal = { Service = "cloudwatch.amazonaws.com" }
        Action    = ["sns:Publish"]
        Resource  = [local.alarm_topic]
        # Any alarm of the account may publish, so that users can send their own alarms to this topic.
        Condition = {
          ArnLike      = { "aws:SourceArn" = ["${local.arn.cloudwatch}:alarm:*"] }
          StringEquals = { "aws:SourceAccount" = [local.account] }
        }
      },
      merge(local.tls_only, { Action = ["sns:Publish"], Resource = [local.alarm_topic] }),
    ]
  })
}

resource "aws_sns_topic_subscription" "email" {
  for_each = toset(var.alarm_email)

  topic_arn = local.alarm_topic
  protocol  = "email"
  endpoint  = each.key

  depends_on = [aws_sns_topic.alarms]
}

resource "aws_cloudwatch_metric_alarm" "alarm" {
  for_each = local.alarms

  alarm_name = each.key
  alarm_description = join(" ", [
    "${each.value.function}: ${replace(each.value.rule.meaning, "FUNCTION", "${local.name}-${each.value.function}")}",
    "See the CloudWatch dashboard ${local.name}-${local.region}. For the cause, run: ${each.value.command}",
  ])
  namespace   = each.value.queue == null ? local.blueprint.metricNamespace : "AWS/SQS"
  metric_name = each.value.rule.metric
  dimensions = (
    each.value.queue == null ? { (local.blueprint.metricDimension) = "${local.name}-${each.value.function}" } :
    { QueueName = each.value.queue }
  )
  statistic           = "Maximum"
  period              = each.value.period
  evaluation_periods  = each.value.periods
  datapoints_to_alarm = each.value.is_silence ? each.value.periods : 1
  comparison_operator = each.value.is_silence ? "LessThanThreshold" : "GreaterThanThreshold"
  threshold           = each.value.is_silence ? 1 : each.value.above
  treat_missing_data  = each.value.is_silence ? "breaching" : can(each.value.rule.isState) ? "ignore" : "notBreaching"
  alarm_actions       = [local.alarm_topic]
  tags                = local.tags

  depends_on = [aws_sns_topic.alarms]
}

resource "aws_cloudwatch_dashboard" "dashboard" {
  dashboard_name = "${local.name}-${local.region}"
  dashboard_body = jsonencode({
    widgets = concat(
      [{
        type       = "alarm"
        width      = 24
        height     = 4
        properties = { title = "Alarms", alarms = [for alarm in local.watched : "${local.arn.cloudwatch}:alarm:${alarm.name}"] }
      }],
      local.graphs,
      [{
        type       = "log"
        width      = 24
        height     = 6
        properties = { title = "Tables in trouble", region = local.region, view = "table", query = local.trouble_query }
      }],
    )
  })
}
