// Follows a log, and after a break carries on from the last message that arrived.

const DENIED = 4403;
const decoder = new TextDecoder();

export function followLog(path, query, { onMessage, onBreak }) {
  let socket, retry;
  let failures = 0;

  function connect() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${path}?${query}`);
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      const lines = decoder.decode(data).split("\n");
      const header = JSON.parse(lines[0]);
      failures = 0;
      query.set("resume", header.resume);
      onMessage(header, lines.slice(1, -1));
    };
    socket.onclose = ({ code }) => {
      onBreak();
      if (code !== DENIED) retry = setTimeout(connect, Math.min(2 ** failures++, 10) * (250 + 250 * Math.random()));
    };
  }

  connect();
  return function stop() {
    clearTimeout(retry);
    socket.onmessage = socket.onclose = null;
    socket.close();
  };
}
