import type * as Glue from "@aws-sdk/client-glue";
import type * as S3 from "@aws-sdk/client-s3";
import type * as Sqs from "@aws-sdk/client-sqs";

/** `Body` is absent when the object is larger than the call's `maxBytes`. */
type FetchedObject = Omit<S3.GetObjectOutput, "Body"> & { Body?: Uint8Array };

/** Every call that tablekeeper makes, with the SDK's own input and output shapes. */
interface Shapes {
  ListObjectsV2: [S3.ListObjectsV2Request, S3.ListObjectsV2Output];
  GetObject: [S3.GetObjectRequest, FetchedObject];
  PutObject: [Omit<S3.PutObjectRequest, "Body"> & { Body: string | Uint8Array }, S3.PutObjectOutput];
  DeleteObject: [S3.DeleteObjectRequest, S3.DeleteObjectOutput];
  DeleteObjects: [S3.DeleteObjectsRequest, S3.DeleteObjectsOutput];
  ListMultipartUploads: [S3.ListMultipartUploadsRequest, S3.ListMultipartUploadsOutput];
  CreateMultipartUpload: [S3.CreateMultipartUploadRequest, S3.CreateMultipartUploadOutput];
  UploadPart: [Omit<S3.UploadPartRequest, "Body"> & { Body: string }, S3.UploadPartOutput];
  CompleteMultipartUpload: [S3.CompleteMultipartUploadRequest, S3.CompleteMultipartUploadOutput];
  AbortMultipartUpload: [S3.AbortMultipartUploadRequest, S3.AbortMultipartUploadOutput];
  ListObjectVersions: [S3.ListObjectVersionsRequest, S3.ListObjectVersionsOutput];
  GetBucketLifecycleConfiguration: [
    S3.GetBucketLifecycleConfigurationRequest,
    S3.GetBucketLifecycleConfigurationOutput,
  ];
  GetObjectLockConfiguration: [S3.GetObjectLockConfigurationRequest, S3.GetObjectLockConfigurationOutput];
  GetBucketVersioning: [S3.GetBucketVersioningRequest, S3.GetBucketVersioningOutput];
  GetBucketNotificationConfiguration: [S3.GetBucketNotificationConfigurationRequest, S3.NotificationConfiguration];
  GetDatabase: [Glue.GetDatabaseRequest, Glue.GetDatabaseResponse];
  GetDatabases: [Glue.GetDatabasesRequest, Glue.GetDatabasesResponse];
  GetTable: [Glue.GetTableRequest, Glue.GetTableResponse];
  GetTables: [Glue.GetTablesRequest, Glue.GetTablesResponse];
  UpdateTable: [Glue.UpdateTableRequest, Glue.UpdateTableResponse];
  GetPartitions: [Glue.GetPartitionsRequest, Glue.GetPartitionsResponse];
  BatchGetPartition: [Glue.BatchGetPartitionRequest, Glue.BatchGetPartitionResponse];
  BatchCreatePartition: [Glue.BatchCreatePartitionRequest, Glue.BatchCreatePartitionResponse];
  BatchUpdatePartition: [Glue.BatchUpdatePartitionRequest, Glue.BatchUpdatePartitionResponse];
  BatchDeletePartition: [Glue.BatchDeletePartitionRequest, Glue.BatchDeletePartitionResponse];
  GetQueueAttributes: [Sqs.GetQueueAttributesRequest, Sqs.GetQueueAttributesResult];
  SendMessageBatch: [Sqs.SendMessageBatchRequest, Sqs.SendMessageBatchResult];
}

export type Operation = keyof Shapes;
export type Input<O extends Operation> = Shapes[O][0];
export type Output<O extends Operation> = Shapes[O][1];

export interface Reply<O extends Operation> {
  output: Output<O>;
  /** The reply's `Date` header, in epoch milliseconds (whole seconds). The only wall clock that rules use. */
  date: number;
}

export interface SendOptions {
  signal?: AbortSignal;
  maxBytes?: number;
  /** For S3: the `s3://` place that the call is about, which decides whose identity makes it. */
  location?: string;
}

/**
 * One attempt at one call. Every request of the functions passes through a `Send`. It rejects as the SDK does, with an
 * error that has a `name` and, if a reply came, `$metadata.httpStatusCode`.
 */
export type Send = <O extends Operation>(operation: O, input: Input<O>, options?: SendOptions) => Promise<Reply<O>>;
