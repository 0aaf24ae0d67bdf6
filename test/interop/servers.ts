import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { clientEnvironment } from "../../infra/sandbox/server.js";

const ENVIRONMENTS = {
  moto: { program: "moto_server", packages: ["moto=5.1", "flask", "flask-cors", "pyparsing"] },
  minio: { program: "minio", packages: ["minio-server=2025.01"] },
  seaweedfs: { program: "weed", packages: ["seaweedfs=4.18"] },
  pyarrow: { program: "python", packages: ["python=3.12", "pyarrow"] },
  // This boto3 is from 2022, and has no parameter for a conditional write.
  "python-old": { program: "python", packages: ["python=3.9", "boto3=1.24.59"] },
  "python-new": { program: "mypy", packages: ["python=3.13", "boto3=1.43", "ruff=0.16.9", "mypy=1.19.1"] },
  pyspark: { program: "spark-submit", packages: ["python=3.12", "pyspark=4.1.2", "boto3=1.43"] },
  trino: { program: "trino-server", packages: ["trino-server=434"] },
  // moto's CloudFormation needs cfn-lint beside it.
  linter: { program: "cfn-lint", packages: ["cfn-lint=1.47.1", "moto=5.1.22", "flask", "flask-cors", "pyparsing"] },
  tofu: { program: "tofu", packages: ["opentofu=1.11.5", "terraform-provider-aws=6.22.1"] },
  awscli: { program: "aws", packages: ["awscli=2"] },
  node24: { program: "node", packages: ["nodejs=24"] },
};

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "tablekeeper");
const START_TIMEOUT_MS = 300_000;

/** The directory of a conda-forge environment, which is created on first use. Its programs are in `bin`. */
export async function install(name: keyof typeof ENVIRONMENTS): Promise<string> {
  const { program, packages } = ENVIRONMENTS[name];
  const directory = join(CACHE, name);
  // micromamba writes the history last, so an interrupted install has none.
  if ([`bin/${program}`, "conda-meta/history"].every((path) => existsSync(join(directory, path)))) return directory;
  await rm(directory, { recursive: true, force: true });
  try {
    const options = ["create", "-q", "-y", "-p", directory, "-c", "conda-forge"];
    await promisify(execFile)("micromamba", [...options, ...packages], { maxBuffer: 2 ** 26 });
  } catch (error) {
    await rm(directory, { recursive: true, force: true });
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
    throw new Error(`Installing ${name} needs micromamba, which is not on the PATH. \`npm test\` runs without it.`);
  }
  return directory;
}

/**
 * A directory whose node_modules holds one npm package, given as `name@version`, for a tool that only one test needs.
 * No install script runs, unless `buildWith` gives the variables to run that package's own with.
 */
export async function installFromNpm(spec: string, buildWith?: Record<string, string>): Promise<string> {
  const directory = join(CACHE, spec.replace("/", "-"));
  const done = join(directory, "installed");
  if (existsSync(done)) return directory;
  await rm(directory, { recursive: true, force: true });
  await mkdir(directory, { recursive: true });
  const npm = (args: string[], more = {}) => {
    const env = { ...process.env, npm_config_update_notifier: "false", ...more };
    return promisify(execFile)("npm", [...args, "--prefix", directory], { cwd: directory, env, maxBuffer: 2 ** 26 });
  };
  await npm(["install", "--ignore-scripts", "--no-audit", "--no-fund", spec]);
  if (buildWith) await npm(["rebuild", spec], buildWith);
  await writeFile(done, "");
  return directory;
}

/** Loopback ports that are free now. All are open at once, so that they differ. */
async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

interface Launch {
  /** Writes what the server needs into its empty working directory, and gives its command line. */
  command(port: number, directory: string): string[] | Promise<string[]>;
  env?: Record<string, string>;
  /** Rejects or gives false until the server can work. */
  isReady(url: string): Promise<boolean>;
}

/** Runs a server on a free loopback port, in a directory that `stop` removes. */
export async function launch(name: string, { command, env, isReady }: Launch) {
  const [port = 0] = await freePorts(1);
  const url = `http://127.0.0.1:${port}`;
  const directory = await mkdtemp(join(tmpdir(), `tablekeeper-${name}-`));
  const [program = "", ...args] = await command(port, directory);
  const child = spawn(program, args, {
    cwd: directory,
    // Not the caller's environment, whose credentials and proxies no server should see.
    env: { PATH: process.env.PATH, HOME: directory, LANG: "C.UTF-8", ...clientEnvironment(url), ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let log = "";
  const record = (text: unknown) => {
    log = `${log}${text}`.slice(-8000);
  };
  child.on("error", record);
  child.stdout.on("data", record);
  child.stderr.on("data", record);
  const closed = new Promise((resolve) => child.once("close", resolve));
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);

  async function stop(): Promise<void> {
    process.off("exit", kill);
    kill();
    await closed;
    await rm(directory, { recursive: true, force: true });
  }

  const deadline = performance.now() + START_TIMEOUT_MS;
  while (!(await isReady(url).catch(() => false))) {
    if (child.exitCode !== null || child.signalCode !== null || performance.now() > deadline) {
      await stop();
      throw new Error(`${name} did not start. Its last output:\n${log}`);
    }
    await sleep(200);
  }
  return { url, env: clientEnvironment(url), stop };
}

const answers = (path: string) => async (url: string) => (await fetch(url + path, { method: "HEAD" })).ok;

export async function startMoto() {
  const program = join(await install("moto"), "bin/moto_server");
  return launch("moto", {
    command: (port) => [program, "-H", "127.0.0.1", "-p", String(port)],
    isReady: answers("/moto-api/data.json"),
  });
}

export async function startMinio() {
  const program = join(await install("minio"), "bin/minio");
  const { AWS_ACCESS_KEY_ID = "", AWS_SECRET_ACCESS_KEY = "" } = clientEnvironment("");
  return launch("minio", {
    command: (port, directory) => [program, "server", "--address", `127.0.0.1:${port}`, join(directory, "data")],
    env: {
      MINIO_ROOT_USER: AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: AWS_SECRET_ACCESS_KEY,
      MINIO_UPDATE: "off",
      MINIO_BROWSER: "off",
      MINIO_CALLHOME_ENABLE: "off",
    },
    isReady: answers("/minio/health/cluster"),
  });
}

/** The one real server here that honours ETags in `DeleteObjects`. It also has versions and Object Lock. */
export async function startSeaweed() {
  const program = join(await install("seaweedfs"), "bin/weed");
  const listeners = ["master.port", "volume.port", "filer.port"];
  // Left to itself, each part also listens on its port plus 10,000, which may be taken or past the last port.
  const flags = [...listeners, ...[...listeners, "s3.port"].map((flag) => `${flag}.grpc`)];
  return launch("seaweedfs", {
    async command(port, directory) {
      const ports = (await freePorts(flags.length + 1)).filter((other) => other !== port);
      return [
        ...[program, "server", `-dir=${directory}`, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"],
        ...["-s3", `-s3.port=${port}`, "-s3.port.iceberg=0", "-volume.max=1000", "-master.volumeSizeLimitMB=16"],
        ...flags.map((flag, index) => `-${flag}=${ports[index]}`),
        ...["filer", "s3"].map((part) => `-${part}.localSocket=${join(directory, `${part}.sock`)}`),
      ];
    },
    isReady: answers("/healthz"),
  });
}
