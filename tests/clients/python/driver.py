"""Serves the driver class in the module named by the argument. The protocol is in ../README.md."""

import asyncio
import importlib
import inspect
import socketserver
import sys
import threading

Driver = importlib.import_module(sys.argv[1]).Driver
event_loop = asyncio.new_event_loop()


def finish(result):
    if inspect.iscoroutine(result):
        return asyncio.run_coroutine_threadsafe(result, event_loop).result()
    return result


def handle(driver, verb, *words):
    if verb == "open":
        return finish(driver.open(dict(word.split("=") for word in words)))
    arguments = [int(word) if word.isdigit() else word for word in words]
    result = finish(getattr(driver, verb)(*arguments))
    if verb == "poll":
        return " ".join(f"{part}:{offset}:{value.decode()}" for part, offset, value in result)
    return result


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        driver = Driver()
        for line in self.rfile:
            try:
                result = handle(driver, *line.decode().split())
                answer = f"ok {'' if result is None else result}"
            except Exception as error:
                answer = f"error {error!r}".replace("\n", " ")
            self.wfile.write(f"{answer}\n".encode())
        finish(driver.close())


socketserver.ThreadingTCPServer.daemon_threads = True
server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection)
threading.Thread(target=event_loop.run_forever, daemon=True).start()
print(server.server_address[1], flush=True)
server.serve_forever()
