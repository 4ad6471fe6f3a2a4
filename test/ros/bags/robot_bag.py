"""Bags as a real robot's recorder leaves them: wall-clock times, and nothing under /cdv/."""

from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from cdv_bench.ros.bags.definitions import Types, full_name

EPOCH = 1_800_000_000 * 10**9


def write_bag(path, topics, storage="MCAP", types=None, compression=None, epoch=EPOCH):
    """`topics` gives each one's type and its messages, as (seconds, plain value)."""
    types = types or Types()
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        records = []
        for topic, (kind, messages) in topics.items():
            encode = types.encoder(full_name(kind))
            connection = writer.add_connection(topic, full_name(kind), typestore=types.store)
            records += [(epoch + round(t * 1e9), connection, encode(v)) for t, v in messages]
        for time, connection, raw in sorted(records, key=lambda record: record[0]):
            writer.write(connection, time, raw)
    return path


def periodic(value, start=0.0, end=3.0, rate=50):
    return [
        (start + n / rate, value(start + n / rate)) for n in range(int((end - start) * rate) + 1)
    ]
