// A preload that keeps a process on this machine: its servers bind to loopback, and it connects nowhere else.
import { Server, Socket } from "node:net";

// Giving `listen` a host would make it bind later, and the tool reads its port at once. So the step below it is changed.
const { _listen2: bind } = Server.prototype;
if (!bind) throw new Error("This version of Node cannot be made to bind to loopback.");
Server.prototype._listen2 = function (address, port, family, ...rest) {
  const isPipe = port === -1;
  return bind.call(this, isPipe ? address : "127.0.0.1", port, isPipe ? family : 4, ...rest);
};

const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const host = (typeof first === "object" ? first.host : second) ?? "localhost";
  if (typeof host !== "string" || ["localhost", "127.0.0.1", "::1"].includes(host)) return connect.apply(this, args);
  process.nextTick(() => this.destroy(new Error(`This suite connects only to loopback, not to ${host}.`)));
  return this;
};
