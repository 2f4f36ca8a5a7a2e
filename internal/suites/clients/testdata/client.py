import signal
import sys

from confluent_kafka import Consumer, Producer


def report(error):
    print("ERROR", error, file=sys.stderr, flush=True)


def show(message):
    sys.stdout.write(message.value().decode() + "\n")
    sys.stdout.flush()


def produce(address, topic):
    producer = Producer({"bootstrap.servers": address})
    for line in sys.stdin:
        key, value = line.rstrip("\n").split(" ", 1)
        producer.produce(topic, value, key, on_delivery=lambda error, message: report(error) if error else show(message))
        producer.poll(0)
    producer.flush()


def consume(address, topic, group):
    stopping = []
    signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
    consumer = Consumer({"bootstrap.servers": address, "group.id": group})
    consumer.subscribe([topic])
    while not stopping:
        message = consumer.poll(0.1)
        if message is not None:
            report(message.error()) if message.error() else show(message)
    consumer.close()


{"produce": produce, "consume": consume}[sys.argv[1]](*sys.argv[2:])
