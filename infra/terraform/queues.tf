locals {
  event_queue = "${local.name}-register-objects"
  event_rule  = "${local.name}-object-created"
  is_watching = length(local.places.events) > 0

  # By service, the condition under which it may send to the event queue.
  senders = {
    events = { ArnEquals = { "aws:SourceArn" = local.is_watching ? ["${local.arn.events}:rule/${local.event_rule}"] : [] } }
    sns    = { ArnEquals = { "aws:SourceArn" = var.event_topics } }
    s3 = {
      ArnEquals = {
        "aws:SourceArn" = distinct([for place in concat(local.places.lake, local.places.events) : "${local.s3_arn}:${place.bucket}"])
      }
      # A bucket's ARN names no account, and anyone may take the name of a bucket that was deleted.
      StringEquals = { "aws:SourceAccount" = concat([local.account], var.event_accounts) }
    }
  }
  # By queue, the services that may send to it.
  admitted = merge([
    for one in values(local.readers) : {
      (one.deployed_name)         = one.queue == "events" ? ["events", "s3", "sns"] : []
      "${one.deployed_name}-dead" = one.queue == "events" ? ["events"] : []
    }
  ]...)
  tls_only = {
    Sid       = "TlsOnly"
    Effect    = "Deny"
    Principal = "*"
    Condition = { Bool = { "aws:SecureTransport" = "false" } }
  }

  whole_buckets = distinct([for place in local.places.events : place.bucket if place.key == ""])
  event_choices = concat(
    [for names in [local.whole_buckets] : { bucket = { name = names } } if length(names) > 0],
    [
      for place in local.places.events : { bucket = { name = [place.bucket] }, object = { key = [{ prefix = place.key }] } }
      if !contains(local.whole_buckets, place.bucket)
    ],
  )
  # The pattern names no account, so events that another account forwards match too.
  event_pattern = jsonencode({
    source        = ["aws.s3"]
    "detail-type" = ["Object Created"]
    detail        = try(one(local.event_choices), { "$or" = local.event_choices })
  })
}

resource "aws_sqs_queue" "dead_letters" {
  for_each = local.readers

  name                      = "${each.value.deployed_name}-dead"
  message_retention_seconds = 14 * 86400
  kms_master_key_id         = var.queue_kms_key
  sqs_managed_sse_enabled   = var.queue_kms_key == null ? true : null
  tags                      = local.tags
}

resource "aws_sqs_queue" "queue" {
  for_each = local.readers

  name                       = each.value.deployed_name
  message_retention_seconds  = 4 * 86400
  visibility_timeout_seconds = 6 * each.value.timeout
  kms_master_key_id          = var.queue_kms_key
  sqs_managed_sse_enabled    = var.queue_kms_key == null ? true : null
  tags                       = local.tags
  redrive_policy = jsonencode({
    deadLetterTargetArn = "${local.arn.sqs}:${aws_sqs_queue.dead_letters[each.key].name}"
    maxReceiveCount     = 5
  })
}

resource "aws_sqs_queue_policy" "queue" {
  for_each = local.admitted

  queue_url = one([
    for queue in concat(values(aws_sqs_queue.queue), values(aws_sqs_queue.dead_letters)) : queue.url if queue.name == each.key
  ])
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [
        for service in each.value : {
          Sid       = service
          Effect    = "Allow"
          Principal = { Service = "${service}.amazonaws.com" }
          Action    = ["sqs:SendMessage"]
          Resource  = ["${local.arn.sqs}:${each.key}"]
          Condition = local.senders[service]
        } if length(local.senders[service].ArnEquals["aws:SourceArn"]) > 0
      ],
      [merge(local.tls_only, { Action = ["sqs:*"], Resource = ["${local.arn.sqs}:${each.key}"] })],
    )
  })
}

# The module changes no bucket of the lake: each bucket's owner turns its events on.
resource "aws_cloudwatch_event_rule" "object_created" {
  count = local.is_watching ? 1 : 0

  name          = local.event_rule
  event_pattern = local.event_pattern
  tags          = local.tags

  lifecycle {
    precondition {
      condition     = length(local.event_pattern) <= 2048
      error_message = "event_buckets names more places than fit in an EventBridge rule. Name fewer places, or whole buckets."
    }
  }
}

resource "aws_cloudwatch_event_target" "object_created" {
  count = local.is_watching ? 1 : 0

  rule      = aws_cloudwatch_event_rule.object_created[0].name
  target_id = "queue"
  arn       = "${local.arn.sqs}:${local.event_queue}"

  dead_letter_config {
    arn = "${local.arn.sqs}:${local.event_queue}-dead"
  }

  depends_on = [aws_sqs_queue_policy.queue]
}

resource "aws_sns_topic_subscription" "events" {
  for_each = toset(var.event_topics)

  topic_arn = each.key
  region    = split(":", each.key)[3]
  protocol  = "sqs"
  endpoint  = "${local.arn.sqs}:${local.event_queue}"

  depends_on = [aws_sqs_queue_policy.queue]
}
