// A preload that keeps a process on this machine: its servers bind to loopback, and it connects nowhere else.
import { Server, Socket } from "node:net";

const { listen } = Server.prototype;
Server.prototype.listen = function (first, ...rest) {
  const options = typeof first === "object" ? first : { port: typeof first === "function" ? 0 : (first ?? 0) };
  const callbacks = [first, ...rest].filter((argument) => typeof argument === "function");
  return listen.call(this, { ...options, host: "127.0.0.1" }, ...callbacks);
};

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? first.host : second) ?? "localhost";
  if (typeof host !== "string" || ["localhost", "127.0.0.1", "::1"].includes(host)) return connect.apply(this, args);
  process.nextTick(() => this.destroy(new Error(`This suite connects only to loopback, not to ${host}.`)));
  return this;
};
