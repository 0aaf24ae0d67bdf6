# Each variable is the parameter of the same name: docs/reference/settings.md and deployment.md give the rules.
# A setting that is null takes the functions' own default. Spellings are stricter here than on a command line.

locals {
  bucket_form = "[a-z\\d][a-z\\d.-]{1,61}[a-z\\d]"
  # No wildcard, which would widen a policy, no comma, which would split a list, and nothing invisible or pasted by mistake.
  key_form      = "(/([^*?,\"\\\\“”\\pC]*[^*?,\"\\\\“”\\pC\\s'`’])?)?"
  place_form    = "^s3://${local.bucket_form}${local.key_form}$"
  stray_form    = "[$][{]|\\s#|.s3[an]?://|['`’]/+$|^s3://[^/]*--x-s3(/|$)"
  kms_form      = "^arn:[\\w-]+:kms:[\\w-]+:\\d{12}:key/[\\w-]+$"
  topic_form    = "^arn:[\\w-]+:sns:[\\w-]+:\\d{12}:[\\w-]+$"
  duration_form = "^[1-9]\\d{0,5}[smhd]$"
  names_form    = "^[\\pL\\pN_*-]+([|]!?[\\pL\\pN_*-]+)*$"
  tag_form      = "^[\\pL\\pN _.:/=+@-]+$"

  # One field of a cron: a list of values, ranges and steps. VALUE stands for what the field may hold.
  part_form  = "([*]|VALUE(-VALUE)?)(/[1-9]\\d?)?"
  field_form = "${local.part_form}(,${local.part_form})*"
  schedule_form = format(
    "^(off|[1-9]\\d*[mhd]|rate\\([1-9]\\d* (minute|hour|day)s?\\)|cron\\(%s %s ([*] [*] [?]|[?] [*] %s) [*]\\))$",
    [for value in ["[0-5]?\\d", "([01]?\\d|2[0-3])", "([1-7]|SUN|MON|TUE|WED|THU|FRI|SAT)"] : replace(local.field_form, "VALUE", value)]...
  )
}

variable "stage" {
  description = "The name of the deployment, which is part of every resource's name."
  type        = string
  default     = "dev"
  nullable    = false
  validation {
    condition     = can(regex("^[a-z\\d][a-z\\d-]{0,15}$", var.stage))
    error_message = "Use up to 16 lowercase letters, digits and hyphens."
  }
}

variable "zip_directory" {
  description = "Where the functions' zip files are. By default, the package's own dist/."
  type        = string
  default     = null
}

variable "lake_buckets" {
  description = "The buckets that hold tables and scratch roots."
  type        = list(string)
  nullable    = false
  validation {
    condition     = length(var.lake_buckets) > 0 && alltrue([for one in var.lake_buckets : can(regex("^${local.bucket_form}$", one)) && !endswith(one, "--x-s3")])
    error_message = "Give at least one general purpose bucket, each by its plain name, with no s3:// and no prefix."
  }
}

variable "state_location" {
  description = "An existing location for the state. By default, the module creates a bucket."
  type        = string
  default     = null
  validation {
    condition     = var.state_location == null ? true : can(regex(local.place_form, var.state_location)) && !can(regex(local.stray_form, var.state_location))
    error_message = "Write the location as s3://bucket/prefix/, with no wildcard, comma or quote."
  }
}

variable "catalog_id" {
  description = "The account that owns the catalog. By default, the stack's own account."
  type        = string
  default     = null
  validation {
    condition     = var.catalog_id == null ? true : can(regex("^\\d{12}(:[\\w/-]+)?$", var.catalog_id))
    error_message = "Give the twelve digits of the account."
  }
}

variable "database_pattern" {
  description = "The databases that any function may work on. By default, all."
  type        = string
  default     = null
  validation {
    condition     = var.database_pattern == null ? true : can(regex(local.names_form, var.database_pattern))
    error_message = "Use only names, *, | and a leading !, such as sales_*|logs|!sales_old. Start with a name to include."
  }
}

variable "table_pattern" {
  description = "The tables that any function may work on. By default, all."
  type        = string
  default     = null
  validation {
    condition     = var.table_pattern == null ? true : can(regex(local.names_form, var.table_pattern))
    error_message = "Use only names, *, | and a leading !, such as sales_*|logs|!sales_old. Start with a name to include."
  }
}

variable "table_types" {
  description = "The types of table to work on. By default, both."
  type        = list(string)
  default     = null
  validation {
    condition     = var.table_types == null ? true : alltrue([for one in var.table_types : contains(["MANAGED_TABLE", "EXTERNAL_TABLE"], one)])
    error_message = "Use MANAGED_TABLE, EXTERNAL_TABLE or both."
  }
}

variable "discover_by_default" {
  description = "Whether external tables are opted in unless they say false."
  type        = bool
  default     = null
}

variable "table_concurrency" {
  description = "How many tables one invocation works on at once. By default, 5."
  type        = number
  default     = null
  validation {
    condition     = var.table_concurrency == null ? true : var.table_concurrency >= 1 && var.table_concurrency <= 100 && floor(var.table_concurrency) == var.table_concurrency
    error_message = "Use a whole number from 1 to 100."
  }
}

variable "dry_run" {
  description = "Makes every run of every function a dry run."
  type        = bool
  default     = null
}

variable "purge_locations" {
  description = "The only prefixes under which table data may be deleted."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.purge_locations : can(regex(local.place_form, one)) && !can(regex(local.stray_form, one))])
    error_message = "Write each location as s3://bucket/prefix/, with no wildcard, comma or quote."
  }
}

variable "purge_delay" {
  description = "The time between dropping a partition and deleting its data. By default, 1d."
  type        = string
  default     = null
  validation {
    condition     = var.purge_delay == null ? true : can(regex(local.duration_form, var.purge_delay)) || var.purge_delay == "0"
    error_message = "Use a whole number and s, m, h or d, such as 30d, or 0."
  }
}

variable "min_retention" {
  description = "A table with a shorter retention period is refused."
  type        = string
  default     = null
  validation {
    condition     = var.min_retention == null ? true : can(regex(local.duration_form, var.min_retention))
    error_message = "Use a whole number and s, m, h or d, such as 30d."
  }
}

variable "references_ignore" {
  description = "A pattern on database.table: tables that are not checked for use of data that is to be deleted."
  type        = string
  default     = null
  validation {
    condition     = var.references_ignore == null ? true : alltrue([for one in split("|", var.references_ignore) : can(regex("^([*]|!?[\\pL\\pN_*-]+\\.[\\pL\\pN_*-]+)$", one))])
    error_message = "Write database.table with only * and |, such as hr.*|sales.orders_*."
  }
}

variable "erasable_tables" {
  description = "A pattern on database.table: the only tables in which partitions can be erased on request."
  type        = string
  default     = null
  validation {
    condition     = var.erasable_tables == null ? true : alltrue([for one in split("|", var.erasable_tables) : can(regex("^([*]|!?[\\pL\\pN_*-]+\\.[\\pL\\pN_*-]+)$", one))]) && can(regex("(^|[|])[^!]", var.erasable_tables))
    error_message = "Write database.table with only *, | and !, such as pii.*|!pii.countries."
  }
}

variable "scratch_roots" {
  description = "The prefixes that hold scratch sessions."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.scratch_roots : can(regex(local.place_form, one)) && !can(regex(local.stray_form, one))])
    error_message = "Write each location as s3://bucket/prefix/, with no wildcard, comma or quote."
  }
}

variable "scratch_max_idle" {
  description = "The age at which a session without a usable marker counts as dead. By default, never."
  type        = string
  default     = null
  validation {
    condition     = var.scratch_max_idle == null ? true : can(regex(local.duration_form, var.scratch_max_idle)) || var.scratch_max_idle == "never"
    error_message = "Use a whole number and s, m, h or d, such as 30d, or never."
  }
}

variable "staging_locations" {
  description = "Tables under these prefixes have abandoned staging directories cleared."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.staging_locations : can(regex(local.place_form, one)) && !can(regex(local.stray_form, one))])
    error_message = "Write each location as s3://bucket/prefix/, with no wildcard, comma or quote."
  }
}

variable "staging_max_idle" {
  description = "The age at which a staging directory counts as abandoned. By default, 7d."
  type        = string
  default     = null
  validation {
    condition     = var.staging_max_idle == null ? true : can(regex(local.duration_form, var.staging_max_idle))
    error_message = "Use a whole number and s, m, h or d, such as 30d."
  }
}

variable "staging_names" {
  description = "More names of staging directories."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.staging_names : can(regex("^[_.]+[A-Za-z][\\w.-]*[*]?$", one))])
    error_message = "Start each name with _ or a dot and a word, as in .staging_*."
  }
  validation {
    condition = !anytrue([
      for pair in setproduct([for one in var.staging_names : lower(one)], local.blueprint.lastingNames) :
      startswith(pair[0], pair[1]) || (endswith(pair[0], "*") && startswith(pair[1], trimsuffix(pair[0], "*")))
    ])
    error_message = "A name could match a table format's own folders, such as _delta_log. Name only staging directories."
  }
}

variable "lease_ttl" {
  description = "How long the functions' own leases last without renewal. By default, 60s."
  type        = string
  default     = null
  validation {
    condition     = var.lease_ttl == null ? true : can(regex(local.duration_form, var.lease_ttl)) && try(regex("\\d+", var.lease_ttl) * local.seconds_in[regex("[smhd]", var.lease_ttl)] <= 86400, false)
    error_message = "Use a time from 1s to 1d."
  }
}

variable "roles" {
  description = "The role to assume for each s3:// prefix."
  type        = map(string)
  default     = {}
  nullable    = false
  validation {
    condition     = alltrue([for one, arn in var.roles : can(regex(local.place_form, one)) && !can(regex(local.stray_form, one)) && can(regex("^arn:[\\w-]+:iam::\\d{12}:role/[\\w+=.@/-]+$", arn))]) && length(distinct([for one in keys(var.roles) : trim(one, "/")])) == length(var.roles)
    error_message = "Write each prefix once, as \"s3://bucket/prefix/\" = \"arn:aws:iam::ACCOUNT:role/NAME\"."
  }
}

variable "queue_url" {
  description = "\"none\" leaves out the work queues, so that each timer does its own work."
  type        = string
  default     = null
  validation {
    condition     = var.queue_url == null ? true : var.queue_url == "none"
    error_message = "The module names the queues itself. Use \"none\", or leave the variable out."
  }
}

variable "event_buckets" {
  description = "Buckets or s3:// prefixes whose new objects are registered. By default, the lake's; [] for none."
  type        = list(string)
  default     = null
  validation {
    condition     = var.event_buckets == null ? true : alltrue([for one in var.event_buckets : can(regex(local.place_form, "s3://${trimprefix(one, "s3://")}")) && !can(regex(local.stray_form, one))])
    error_message = "Write each place as a bucket's name or s3://bucket/prefix/."
  }
}

variable "event_topics" {
  description = "SNS topics that already carry bucket notifications."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.event_topics : can(regex(local.topic_form, one))])
    error_message = "Write a standard topic's ARN, arn:aws:sns:REGION:ACCOUNT:NAME."
  }
}

variable "event_accounts" {
  description = "Other accounts whose buckets send their notifications straight to the event queue."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.event_accounts : can(regex("^\\d{12}$", one))])
    error_message = "Give the twelve digits of each account."
  }
}

variable "discover_schedule" {
  description = "When discovery runs."
  type        = string
  default     = "5m"
  nullable    = false
  validation {
    condition     = can(regex(local.schedule_form, var.discover_schedule))
    error_message = "Write 15m, rate(15 minutes), off, or a cron that is the same every week, such as cron(0 3 ? * MON-FRI *)."
  }
}

variable "expire_schedule" {
  description = "When retention runs."
  type        = string
  default     = "1h"
  nullable    = false
  validation {
    condition     = can(regex(local.schedule_form, var.expire_schedule))
    error_message = "Write 15m, rate(15 minutes), off, or a cron that is the same every week, such as cron(0 3 ? * MON-FRI *)."
  }
}

variable "scratch_schedule" {
  description = "When the scratch cleaner runs."
  type        = string
  default     = "30m"
  nullable    = false
  validation {
    condition     = can(regex(local.schedule_form, var.scratch_schedule))
    error_message = "Write 15m, rate(15 minutes), off, or a cron that is the same every week, such as cron(0 3 ? * MON-FRI *)."
  }
}

variable "worker_concurrency" {
  description = "The most workers at once on each work queue."
  type        = number
  default     = 5
  nullable    = false
  validation {
    condition     = var.worker_concurrency >= 2 && var.worker_concurrency <= 1000 && floor(var.worker_concurrency) == var.worker_concurrency
    error_message = "Use a whole number from 2 to 1000."
  }
}

variable "event_concurrency" {
  description = "The most workers at once on the event queue."
  type        = number
  default     = 5
  nullable    = false
  validation {
    condition     = var.event_concurrency >= 2 && var.event_concurrency <= 1000 && floor(var.event_concurrency) == var.event_concurrency
    error_message = "Use a whole number from 2 to 1000."
  }
}

variable "memory_mb" {
  description = "The memory of each function."
  type        = number
  default     = 1024
  nullable    = false
  validation {
    condition     = var.memory_mb >= 256 && var.memory_mb <= 10240 && floor(var.memory_mb) == var.memory_mb
    error_message = "Use a whole number from 256 to 10240."
  }
}

variable "timeout" {
  description = "The timeout of each function but register-objects."
  type        = string
  default     = "5m"
  nullable    = false
  validation {
    condition     = can(regex("^(([1-9]|1[0-5])m|([6-9]\\d|[1-8]\\d\\d|900)s)$", var.timeout))
    error_message = "Use a time from 1m to 15m."
  }
}

variable "log_retention_days" {
  description = "How long logs are kept."
  type        = number
  default     = 30
  nullable    = false
  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653], var.log_retention_days)
    error_message = "Use one of the periods that CloudWatch Logs takes, such as 7, 14, 30, 90 or 365."
  }
}

variable "state_kms_keys" {
  description = "The keys of the state bucket. The first key encrypts new objects. List earlier keys after the first."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.state_kms_keys : can(regex(local.kms_form, one))])
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias."
  }
}

variable "catalog_kms_keys" {
  description = "The keys of an encrypted Data Catalog, earlier ones too."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.catalog_kms_keys : can(regex(local.kms_form, one))])
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias."
  }
}

variable "lake_kms_keys" {
  description = "The keys of scratch buckets, for their markers."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.lake_kms_keys : can(regex(local.kms_form, one))])
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias."
  }
}

variable "queue_kms_key" {
  description = "The key that encrypts all the queues."
  type        = string
  default     = null
  validation {
    condition     = var.queue_kms_key == null ? true : can(regex(local.kms_form, var.queue_kms_key))
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias."
  }
}

variable "topic_kms_key" {
  description = "The key that encrypts the module's own alarm topic."
  type        = string
  default     = null
  validation {
    condition     = var.topic_kms_key == null ? true : can(regex(local.kms_form, var.topic_kms_key)) && var.alarm_topic == null
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias. With alarm_topic, leave it out and encrypt that topic yourself."
  }
}

variable "log_kms_key" {
  description = "The key that encrypts the log groups."
  type        = string
  default     = null
  validation {
    condition     = var.log_kms_key == null ? true : can(regex(local.kms_form, var.log_kms_key))
    error_message = "Write a key's ARN, arn:aws:kms:REGION:ACCOUNT:key/ID, not an alias."
  }
}

variable "vpc_subnets" {
  description = "The subnets in which the functions run. By default, no VPC."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = length(var.vpc_subnets) <= 16 && alltrue([for one in var.vpc_subnets : can(regex("^subnet-[\\da-f]{8,17}$", one))])
    error_message = "Give up to 16 ids, such as subnet-0123abcd."
  }
}

variable "vpc_security_groups" {
  description = "The functions' security groups in that VPC."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = length(var.vpc_security_groups) <= 5 && (length(var.vpc_security_groups) > 0) == (length(var.vpc_subnets) > 0) && alltrue([for one in var.vpc_security_groups : can(regex("^sg-[\\da-f]{8,17}$", one))])
    error_message = "Give up to 5 ids, such as sg-0123abcd, and give vpc_subnets with them."
  }
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
  validation {
    condition     = length(var.tags) <= 45 && alltrue([for key, value in var.tags : can(regex(local.tag_form, key)) && can(regex(local.tag_form, value)) && !can(regex("(?i)^(aws:|tablekeeper:stack$)", key))])
    error_message = "Give up to 45 tags, in letters, digits, spaces and _.:/=+@-. The keys aws:* and tablekeeper:stack are reserved."
  }
}

variable "permissions_boundary" {
  description = "A policy to set as the boundary of every role."
  type        = string
  default     = null
  validation {
    condition     = var.permissions_boundary == null ? true : can(regex("^arn:[\\w-]+:iam::\\w+:policy/\\S+$", var.permissions_boundary))
    error_message = "Write a policy's ARN, arn:aws:iam::ACCOUNT:policy/NAME."
  }
}

variable "alarm_topic" {
  description = "An existing topic for the alarms. By default, the module creates a topic."
  type        = string
  default     = null
  validation {
    condition     = var.alarm_topic == null ? true : can(regex(local.topic_form, var.alarm_topic))
    error_message = "Write a standard topic's ARN, arn:aws:sns:REGION:ACCOUNT:NAME."
  }
}

variable "alarm_email" {
  description = "Addresses to subscribe to the alarms."
  type        = list(string)
  default     = []
  nullable    = false
  validation {
    condition     = alltrue([for one in var.alarm_email : can(regex("^[^\\s,@]+@[^\\s,@]+\\.[^\\s,@]+$", one))])
    error_message = "Write each address as name@example.com."
  }
}
