//! Writes three records in one transaction.

use std::error::Error;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

const TIMEOUT: Duration = Duration::from_secs(60);

fn main() -> Result<(), Box<dyn Error>> {
    let producer: BaseProducer = ClientConfig::new()
        .set("bootstrap.servers", std::env::var("KAFKA_BOOTSTRAP_SERVERS")?)
        .set("transactional.id", "shipping")
        .create()?;
    producer.init_transactions(TIMEOUT)?;
    producer.begin_transaction()?;
    for parcel in ["parcel-1", "parcel-2", "parcel-3"] {
        let record = BaseRecord::to("shipments").key(parcel).payload("shipped");
        producer.send(record).map_err(|(error, _)| error)?;
    }
    producer.commit_transaction(TIMEOUT)?;
    println!("committed");
    Ok(())
}
