//! Settings that were written for a real broker: what may be ignored here, and what may not.

use super::Settings;
use super::catalog::{BROKER, TOPIC, broker_definition};
use crate::model::ensure;

/// A name this few edits from a known one is a slip, and not some other Kafka's setting.
const MAX_SLIP: usize = 3;

impl Settings {
    /// Kafka passes over names that it does not know, as they may be a plugin's, a vendor's or an
    /// older release's. So do we, unless it is plain what was meant.
    pub fn check_spelling(name: &str) -> Result<(), String> {
        if broker_definition(name).is_some() {
            return Ok(());
        }
        if let Some(parent) = TOPIC.get(name).and_then(|setting| setting.inherits().next()) {
            return Err(format!("{name} is a topic setting. Did you mean {parent}, its default?"));
        }
        let spelled = name.to_ascii_lowercase().replace(['_', '-'], ".");
        let is_near = |known: &str| {
            known.len().abs_diff(name.len()) <= MAX_SLIP
                && strsim::osa_distance(known, &spelled) <= MAX_SLIP.min(known.len() / 5)
        };
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic());
        if !is_name || name.starts_with("fencepost.") || BROKER.iter().any(|it| is_near(it.name)) {
            BROKER.find(name)?;
        }
        Ok(())
    }

    /// Whoever asks for encryption, a login or ACLs must not get an open cluster with a warning.
    /// Several settings decide it, so this comes after the last.
    pub fn check_security(&self) -> Result<(), String> {
        let scope = self.given.broker(None);
        let list = |name| scope.value(name).unwrap_or_default().to_ascii_uppercase();
        ensure!(
            list("authorizer.class.name").is_empty(),
            "authorizer.class.name cannot be ignored: there are no ACLs here, so every client \
             would be allowed everything"
        );
        let (protocols, controllers) =
            (list("listener.security.protocol.map"), list("controller.listener.names"));
        for setting in ["listeners", "advertised.listeners"] {
            for listener in list(setting).split(',').filter_map(|it| it.split_once("://")) {
                let name = listener.0.trim();
                let mut pairs = protocols.split(',').filter_map(|pair| pair.split_once(':'));
                let protocol = pairs.find(|it| it.0.trim() == name).map_or(name, |it| it.1.trim());
                ensure!(
                    !["SSL", "SASL_SSL", "SASL_PLAINTEXT"].contains(&protocol)
                        || controllers.split(',').any(|it| it.trim() == name),
                    "{setting} cannot be ignored: its listener {name} asks for {protocol}, and \
                     there is only PLAINTEXT here"
                );
            }
        }
        Ok(())
    }
}
