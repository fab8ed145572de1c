"""For the board: send alarms and faults to an MQTT broker, while the sampling goes on.

/mqtt.json names the "broker" and the "topic". It may also give "port", "user" and "password", and
a "wifi" to join, as ["name", "key"]. Three retained messages follow the board:

    TOPIC/alarm     the line on the alarm that stands, or "none"
    TOPIC/fault     why the sensor is not read, or "none"
    TOPIC/online    "yes"; the broker makes it "no" when the board falls silent

The few packets of MQTT 3.1.1 that this takes are written here. umqtt waits for the network, and
the sensor's FIFO would overrun meanwhile.
"""

import asyncio
import json
import struct

from onnorm.app import Rows

CONNECT, CONNACK, PUBLISH, PUBACK, PINGREQ, PINGRESP = 0x10, 0x20, 0x30, 0x40, 0xC0, 0xD0
AT_LEAST_ONCE, RETAINED = 2, 1  # flags of PUBLISH
WITH_A_WILL, WITH_A_USER = 0x2E, 0xC0  # of CONNECT: a clean session with a retained will at QoS 1
KEEP_ALIVE_S, TIMEOUT_S, RETRY_S = 30, 10, 2
MOST_WAITING = 50  # messages, while the broker is away


def string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("!H", len(data)) + data


class Publisher:
    def __init__(self, settings: dict) -> None:
        self.settings, self.topic = settings, settings["topic"] + "/"
        self.waiting: list = []
        self.latest = {"online": "yes"}
        self.news = asyncio.Event()

    def post(self, name: str, text: str) -> None:
        """Queue a message. It leaves the queue when the broker has confirmed it."""
        self.latest[name] = text or "none"
        self.waiting.append((name, self.latest[name]))
        if len(self.waiting) > MOST_WAITING:
            print("not sent:", *self.waiting.pop(1))  # the first may be on its way
        self.news.set()

    async def run(self) -> None:
        address = self.settings["broker"], self.settings.get("port", 1883)
        while True:
            try:
                self.link, _ = await asyncio.wait_for(asyncio.open_connection(*address), TIMEOUT_S)
                try:
                    await self.serve()
                finally:
                    await self.link.wait_closed()
            except (OSError, EOFError, asyncio.TimeoutError) as error:
                print("no broker:", repr(error))
            await asyncio.sleep(RETRY_S)

    async def serve(self) -> None:
        flags, texts = WITH_A_WILL, [self.topic, self.topic + "online", "no"]
        if "user" in self.settings:
            flags |= WITH_A_USER
            texts += [self.settings["user"], self.settings["password"]]
        header = string("MQTT") + struct.pack("!BBH", 4, flags, KEEP_ALIVE_S)
        await self.ask(CONNECT, header + b"".join(map(string, texts)), bytes([CONNACK, 2, 0, 0]))
        queued = [name for name, _ in self.waiting]  # the rest again, for a broker that forgot
        self.waiting += [item for item in self.latest.items() if item[0] not in queued]
        while True:
            self.news.clear()
            while self.waiting:
                name, text = self.waiting[0]
                body = string(self.topic + name) + b"\0\1" + text.encode()  # packet number 1
                await self.ask(PUBLISH | AT_LEAST_ONCE | RETAINED, body, bytes([PUBACK, 2, 0, 1]))
                self.waiting.pop(0)
            try:
                await asyncio.wait_for(self.news.wait(), KEEP_ALIVE_S / 2)
            except asyncio.TimeoutError:
                await self.ask(PINGREQ, b"", bytes([PINGRESP, 0]))

    async def ask(self, kind: int, body: bytes, wanted: bytes) -> None:
        header, size = [kind], len(body)
        while size > 127:  # seven bits at a time, the lowest first
            header.append(size & 127 | 128)
            size >>= 7
        self.link.write(bytes(header + [size]) + body)
        await asyncio.wait_for(self.link.drain(), TIMEOUT_S)
        answer = await asyncio.wait_for(self.link.readexactly(len(wanted)), TIMEOUT_S)
        if answer != wanted:
            raise OSError("the broker refused, with " + answer.hex())


async def watch(rows: Rows, settings: dict) -> None:
    publisher = Publisher(settings)
    rows.on_alarm = lambda line: publisher.post("alarm", line)
    rows.on_fault = lambda line: publisher.post("fault", line)
    publisher.latest.update(alarm="none", fault="none")
    asyncio.create_task(publisher.run())
    async for _ in rows:
        pass


def main() -> None:
    with open("mqtt.json") as file:
        settings = json.load(file)
    if "wifi" in settings:
        import network

        station = network.WLAN(network.STA_IF)
        station.active(True)
        station.connect(*settings["wifi"])  # it joins in the background
    with Rows() as rows:
        asyncio.run(watch(rows, settings))


if __name__ == "__main__":
    main()
