/** The sockets of every AWS client. Like the AWS CLI, they go through `HTTPS_PROXY`, except to hosts in `NO_PROXY`. */

import { Agent, type ClientRequest } from "node:http";
import { Agent as TlsAgent } from "node:https";
import { type AgentConnectOpts, Agent as ChoosingAgent } from "agent-base";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";

export type Agents = Record<"httpAgent" | "httpsAgent", Agent>;

const POOL = { keepAlive: true, maxSockets: 128 };

export function openAgents(): Agents {
  const hasProxy = Boolean(process.env.https_proxy || process.env.HTTPS_PROXY);
  return { httpAgent: new Agent(POOL), httpsAgent: hasProxy ? new ProxyOrDirect() : new TlsAgent(POOL) };
}

export function closeAgents(agents: Agents): void {
  for (const agent of Object.values(agents)) agent.destroy();
}

/** Chooses the route for each request, because `NO_PROXY` can exempt some hosts from the proxy. */
class ProxyOrDirect extends ChoosingAgent {
  /** By the proxy's URL, which is empty for a host that is reached directly. */
  private readonly routes = new Map<string, Agent>();

  connect(_request: ClientRequest, { host, port }: AgentConnectOpts): Agent {
    const proxy = getProxyForUrl(`https://${host}:${port}`);
    const route = this.routes.get(proxy) ?? (proxy ? new HttpsProxyAgent(proxy, POOL) : new TlsAgent(POOL));
    this.routes.set(proxy, route);
    return route;
  }

  override destroy(): void {
    for (const route of this.routes.values()) route.destroy();
    super.destroy();
  }
}
