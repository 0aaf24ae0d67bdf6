output "state_location" {
  description = "The state location, which the command line takes as --state."
  value       = local.state.uri
}

output "function_names" {
  description = "Each deployed function's name."
  value       = { for name, function in aws_lambda_function.function : name => function.function_name }
}

output "role_arns" {
  description = "Each function's role, for key policies, trust policies and Lake Formation grants."
  value       = { for name, role in aws_iam_role.function : name => role.arn }
}

output "event_queue_arn" {
  description = "The queue to which a bucket may send its notifications."
  value       = aws_sqs_queue.queue["register-objects"].arn
}

output "alarm_topic" {
  description = "The topic to which every alarm goes."
  value       = coalesce(one(aws_sns_topic.alarms[*].arn), var.alarm_topic)
}

output "dashboard" {
  description = "The dashboard's name."
  value       = aws_cloudwatch_dashboard.dashboard.dashboard_name
}
