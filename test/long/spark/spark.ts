import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { install } from "../../interop/servers.js";

/** conda-forge's Spark has no hadoop-aws, so it borrows Trino's S3 file system: all its jars but those that clash. */
const CLASHING = /^(?:hadoop|gcs|rubix|log4j|slf4j|logback|jcl|jackson-(?!dataformat-cbor))/;

export async function installSpark() {
  const [spark, trino] = [await install("pyspark"), await install("trino")];
  const folder = join(trino, "opt/trino-server/plugin/hive/hdfs");
  const jars = readdirSync(folder)
    .filter((name) => !CLASHING.test(name))
    .map((name) => join(folder, name));
  return { spark, java: join(trino, "lib/jvm"), jars };
}

/** A working directory, and a way to run shell commands there with `spark-submit` and `tablekeeper` aimed at a lake. */
export function openSpark({ spark, java, jars }, lake, cli) {
  const home = mkdtempSync(join(tmpdir(), "tablekeeper-spark-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  const { env } = lake.server;
  const sparkHome = join(spark, "lib/python3.12/site-packages/pyspark");
  const hadoop = {
    "fs.s3.impl": "io.trino.hdfs.s3.TrinoS3FileSystem",
    "fs.s3a.impl": "io.trino.hdfs.s3.TrinoS3FileSystem",
    "trino.s3.endpoint": env.AWS_ENDPOINT_URL,
    "trino.s3.region": env.AWS_REGION,
    "trino.s3.access-key": env.AWS_ACCESS_KEY_ID,
    "trino.s3.secret-key": env.AWS_SECRET_ACCESS_KEY,
    "trino.s3.path-style-access": true,
    "trino.s3.ssl.enabled": false,
  };
  const settings = {
    ...Object.fromEntries(Object.entries(hadoop).map(([name, value]) => [`hadoop.${name}`, value])),
    master: "local[1]",
    "ui.enabled": false,
    "log.level": "WARN",
    "local.dir": home,
    "sql.session.timeZone": "UTC",
    // Spark's own jars come first, so that it keeps its versions of the libraries that both have.
    "driver.extraClassPath": [join(sparkHome, "jars/*"), ...jars].join(delimiter),
    "driver.extraJavaOptions": `-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=${home} -Dcom.amazonaws.sdk.disableEc2Metadata=true`,
  };
  writeFileSync(
    join(home, "spark-defaults.conf"),
    Object.entries(settings)
      .map(([name, value]) => `spark.${name} ${value}\n`)
      .join(""),
  );
  symlinkSync(cli, join(home, "tablekeeper"));

  function start(command) {
    const child = spawn("sh", ["-c", `exec ${command}`], {
      cwd: home,
      stdio: ["ignore", "pipe", "pipe"],
      env: {
        ...env,
        PATH: [home, join(spark, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter),
        HOME: home,
        LANG: "C.UTF-8",
        JAVA_HOME: java,
        SPARK_HOME: sparkHome,
        SPARK_CONF_DIR: home,
        SPARK_LOCAL_IP: "127.0.0.1",
        SPARK_LOCAL_HOSTNAME: "localhost",
      },
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    let log = "";
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => (log = `${log}${text}`.slice(-6000)));
    // The output closes only when the last of the command's descendants has gone.
    return { child, ended: once(child, "close").then(([code]) => ({ code, log })) };
  }
  return { home, start };
}
