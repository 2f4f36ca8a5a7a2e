const { writeSync } = require('node:fs')
const { createInterface } = require('node:readline')
const { Kafka } = require('kafkajs')

const [job, address, topic, groupId] = process.argv.slice(2)
const kafka = new Kafka({ brokers: [address], logCreator: () => () => {} })
const report = error => console.error(`ERROR ${error}`)

async function produce() {
  const producer = kafka.producer()
  await producer.connect()
  for await (const line of createInterface({ input: process.stdin })) {
    const key = line.split(' ', 1)[0]
    const value = line.slice(key.length + 1)
    await producer.send({ topic, messages: [{ key, value }] }).then(() => writeSync(1, `${value}\n`), report)
  }
  await producer.disconnect()
}

async function consume() {
  const consumer = kafka.consumer({ groupId })
  consumer.on(consumer.events.CRASH, event => report(event.payload.error))
  process.once('SIGTERM', () => consumer.disconnect().then(() => process.exit(0), report))
  await consumer.connect()
  await consumer.subscribe({ topics: [topic] })
  await consumer.run({ eachMessage: async ({ message }) => writeSync(1, `${message.value}\n`) })
}

({ produce, consume })[job]().catch(report)
