//! Compression, with each client's own framing of each codec.

use fencepost_tests::unique;

use crate::instance::{Ending, Setting};

/// In the order of their numbers in a batch's attributes.
pub const ALL_CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];

pub fn every_codec_is_stored_and_read_back(setting: &Setting) {
    let topic = &setting.create_topic("codecs", 1);
    let codecs = setting.client.codecs;
    // Clients send a batch uncompressed unless it shrinks, and these span several blocks.
    let values: Vec<String> = codecs.iter().map(|codec| codec.repeat(30_000)).collect();
    let mut written = Vec::new();
    for (codec, value) in codecs.iter().zip(&values) {
        let mut producer = setting.open(&format!("id={} codec={codec}", unique(codec)));
        producer.begin();
        let offset = producer.send(topic, 0, value);
        producer.end(Ending::Commit);
        setting.observer.expect_offsets(topic, offset + 2, offset + 2);
        written.push((offset, value.as_str()));
    }

    let batches = setting.observer.batches(topic);
    let data = batches.iter().filter(|batch| !batch.is_marker);
    let stored: Vec<_> = data.map(|batch| ALL_CODECS[batch.codec]).collect();
    assert_eq!(stored, codecs);
    setting.reader(topic).sees(&written);
}
