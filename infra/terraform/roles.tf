# docs/reference/roles.md gives each right and its reason. The rights are rows of blueprint.json, and each names a scope.

locals {
  role_names = { for name in local.function_names : name => "${local.name}-${local.region}-${name}" }
  role_arns  = { for name, role in local.role_names : name => "arn:${local.partition}:iam::${local.account}:role/${role}" }

  catalog_parts = split(":", coalesce(var.catalog_id, local.account))
  glue          = "arn:${local.partition}:glue:${local.region}:${local.catalog_parts[0]}"
  child_catalog = try("/${local.catalog_parts[1]}", "")
  name_globs = {
    catalog = { databases = ["*"], tables = ["*"] }
    managed = {
      databases = [for glob in split("|", lower(coalesce(var.database_pattern, "*"))) : glob if substr(glob, 0, 1) != "!"]
      tables    = [for glob in split("|", lower(coalesce(var.table_pattern, "*"))) : glob if substr(glob, 0, 1) != "!"]
    }
  }
  glue_arns = {
    for scope, globs in local.name_globs : scope => flatten([
      "${local.glue}:catalog",
      "${local.glue}:catalog${local.child_catalog}",
      [for database in globs.databases : [
        "${local.glue}:database${local.child_catalog}/${database}",
        [for table in globs.tables : "${local.glue}:table${local.child_catalog}/${database}/${table}"],
      ]],
    ])
  }

  # A function gets no right of its own in a place that lies wholly under a prefix of var.roles.
  own_buckets = [for part in local.places.lake : part.bucket if !contains(local.places.roles[*].uri, part.uri)]
  own = {
    for kind in ["purge", "scratch", "staging"] : kind => [
      for place in local.places[kind] : place
      if contains(local.own_buckets, place.bucket) && !anytrue([for role in local.places.roles : startswith(place.uri, role.uri)])
    ]
  }
  cleaned = concat(local.places.scratch, local.places.staging)
  cleaner_roles = [
    for at, role in local.places.roles : values(var.roles)[at]
    if anytrue([for place in local.cleaned : startswith(place.uri, role.uri) || startswith(role.uri, place.uri)])
  ]

  scopes = {
    for name, one in local.functions : name => {
      lakeBuckets    = [for bucket in local.own_buckets : "${local.s3_arn}:${bucket}"]
      purgeBuckets   = [for place in local.own.purge : "${local.s3_arn}:${place.bucket}"]
      purged         = [for place in local.own.purge : "${place.arn}*"]
      cleanedBuckets = [for place in concat(local.own.scratch, local.own.staging) : "${local.s3_arn}:${place.bucket}"]
      cleaned = flatten([
        [for place in local.own.scratch : "${place.arn}*"],
        [for place in local.own.staging : [
          for folder in concat(local.blueprint.stagingNames, var.staging_names) :
          ["${place.arn}${folder}/*", "${place.arn}*/${folder}/*"]
        ]],
      ])
      markers     = [for place in local.own.scratch : "${place.arn}*${local.blueprint.markerName}"]
      logs        = ["${local.arn.logs}:log-group:/aws/lambda/${one.deployed_name}:*"]
      catalog     = name == "clean-scratch" && length(local.cleaned) == 0 ? [] : local.glue_arns.catalog
      managed     = local.glue_arns.managed
      schemas     = ["*"]
      stateBucket = ["${local.s3_arn}:${local.state.bucket}"]
      state       = [local.state.arn]
      roles       = name == "clean-scratch" ? local.cleaner_roles : values(var.roles)
      queue       = one.queue == null ? [] : ["${local.arn.sqs}:${one.deployed_name}"]
      outbox      = one.queue == null ? [] : ["${local.arn.sqs}:${one.deployed_name}${one.queue == "work" ? "" : "-dead"}"]
      stateKeys   = var.state_kms_keys
      markerKeys  = length(var.scratch_roots) > 0 ? var.lake_kms_keys : []
      catalogKeys = var.catalog_kms_keys
      queueKey    = one.queue == null ? [] : compact([var.queue_kms_key])
      network     = length(var.vpc_subnets) > 0 ? ["*"] : []
    }
  }

  # The actions of each role, grouped by effect, resources and condition, since a policy's size is limited.
  actions_by_target = {
    for name in local.function_names : name => {
      for right in local.blueprint.rights : jsonencode(merge(
        {
          Effect = try(right.deny, false) ? "Deny" : "Allow"
          Resource = distinct(flatten([
            for start in local.scopes[name][right.on] :
            [for key in try(right.keys, [""]) : "${start}${replace(key, "FUNCTION", name)}"]
          ]))
        },
        try({ Condition = right.condition }, {}),
      )) => right.actions...
      if contains(right.to, name) && length(local.scopes[name][right.on]) > 0
    }
  }
  policies = {
    for name, targets in local.actions_by_target : name => jsonencode({
      Version   = "2012-10-17"
      Statement = [for target, actions in targets : merge(jsondecode(target), { Action = distinct(flatten(actions)) })]
    })
  }
}

resource "aws_iam_role" "function" {
  for_each = local.functions

  # A fixed name, for trust policies and Lake Formation grants to refer to.
  name                 = local.role_names[each.key]
  permissions_boundary = var.permissions_boundary
  tags                 = local.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Principal = { Service = "lambda.amazonaws.com" }, Action = ["sts:AssumeRole"] }]
  })
}

resource "aws_iam_role_policy" "function" {
  for_each = local.functions

  name   = each.key
  role   = aws_iam_role.function[each.key].name
  policy = local.policies[each.key]

  lifecycle {
    precondition {
      condition     = length(local.policies[each.key]) <= 10240
      error_message = "The policy of ${each.key} is over IAM's limit. Use fewer, wider locations and patterns."
    }
  }
}
