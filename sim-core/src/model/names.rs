//! Kafka's names for APIs and errors, as people type and read them.

use std::fmt;
use std::str::FromStr;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::ApiKey;

use crate::model::spelled_as_text;

/// Comparing two names takes the product of their lengths, and nobody types a longer one.
const MAX_TYPED_BYTES: usize = 256;

/// An API key, written as its name: `EndTxn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApiName(pub i16);

impl From<ApiKey> for ApiName {
    fn from(key: ApiKey) -> Self {
        Self(key as i16)
    }
}

impl PartialEq<ApiKey> for ApiName {
    fn eq(&self, key: &ApiKey) -> bool {
        self.0 == *key as i16
    }
}

impl fmt::Display for ApiName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ApiKey::try_from(self.0) {
            Ok(key) => write!(f, "{key:?}"),
            Err(()) => write!(f, "API key {}", self.0),
        }
    }
}

impl FromStr for ApiName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        choose("API", text, ApiKey::iter().map(Self::from).collect())
    }
}

spelled_as_text!(ApiName, "A Kafka API, such as `EndTxn`, in any letter case.");

/// An error code, written as its name: `NOT_COORDINATOR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ErrorName(pub i16);

impl From<ResponseError> for ErrorName {
    fn from(error: ResponseError) -> Self {
        Self(error.code())
    }
}

impl PartialEq<ResponseError> for ErrorName {
    fn eq(&self, error: &ResponseError) -> bool {
        self.0 == error.code()
    }
}

impl fmt::Display for ErrorName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let camel_case = match ResponseError::try_from_code(self.0) {
            None => return f.write_str("NONE"),
            Some(ResponseError::Unknown(code)) => return write!(f, "error {code}"),
            Some(error) => format!("{error:?}"),
        };
        for (position, letter) in camel_case.char_indices() {
            let gap = if position > 0 && letter.is_uppercase() { "_" } else { "" };
            write!(f, "{gap}{}", letter.to_ascii_uppercase())?;
        }
        Ok(())
    }
}

impl FromStr for ErrorName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = (-1..=i16::from(u8::MAX))
            .filter_map(ResponseError::try_from_code)
            .filter(|error| !matches!(error, ResponseError::Unknown(_)));
        let bare = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
        let typed = bare(text.rsplit('.').next().unwrap_or_default());
        let stem = typed.strip_suffix("exception").unwrap_or(&typed);
        let renamed = JAVA_NAMES.iter().find(|(java, _)| bare(java) == stem && stem != typed);
        let spellings = ["", "exception", "failed", "error"].map(|end| format!("{stem}{end}"));
        let names: Vec<_> = known.map(|it| (Self::from(it), Self::from(it).to_string())).collect();
        let mut found = names.iter().filter(|(_, name)| spellings.contains(&bare(name)));
        renamed.map(|(_, error)| (*error).into()).or(found.next().map(|it| it.0)).ok_or_else(|| {
            let meant = nearest(stem, names.iter().map(|(_, name)| name.as_str()));
            let hint = meant.map_or(String::new(), |name| format!(" Did you mean {name}?"));
            let forms = "Kafka's name, such as PRODUCER_FENCED, or Java's exception";
            format!("unknown error {text:?}.{hint} Give {forms}")
        })
    }
}

/// The Java client's exceptions that are not named after their error.
const JAVA_NAMES: [(&str, ResponseError); 15] = [
    ("ControllerMoved", ResponseError::StaleControllerEpoch),
    ("CorruptRecord", ResponseError::CorruptMessage),
    ("DelegationTokenDisabled", ResponseError::DelegationTokenAuthDisabled),
    ("DuplicateSequence", ResponseError::DuplicateSequenceNumber),
    ("GroupNotEmpty", ResponseError::NonEmptyGroup),
    ("InvalidConfiguration", ResponseError::InvalidConfig),
    ("InvalidPidMapping", ResponseError::InvalidProducerIdMapping),
    ("InvalidTxnTimeout", ResponseError::InvalidTransactionTimeout),
    ("NotLeaderForPartition", ResponseError::NotLeaderOrFollower),
    ("OutOfOrderSequence", ResponseError::OutOfOrderSequenceNumber),
    ("RecordBatchTooLarge", ResponseError::RecordListTooLarge),
    ("RecordTooLarge", ResponseError::MessageTooLarge),
    ("Timeout", ResponseError::RequestTimedOut),
    ("TopicExists", ResponseError::TopicAlreadyExists),
    ("UnsupportedByAuthentication", ResponseError::DelegationTokenRequestNotAllowed),
];

spelled_as_text!(
    ErrorName,
    "A Kafka error, such as `NOT_COORDINATOR`, in any letter case, or Java's exception for it."
);

/// The choice that is spelled `text`, in any letter case.
pub(crate) fn choose<T: Copy + fmt::Display>(
    what: &str,
    text: &str,
    choices: Vec<T>,
) -> Result<T, String> {
    let bare = |name: &str| name.replace(['_', '-'], "").to_ascii_lowercase();
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    if let Some(position) = names.iter().position(|name| bare(name) == bare(text)) {
        return Ok(choices[position]);
    }
    let hint = nearest(text, names.iter().map(String::as_str))
        .map_or_else(String::new, |name| format!(" Did you mean {name}?"));
    Err(format!("unknown {what} {text:?}.{hint} Valid choices: {}", names.join(", ")))
}

/// The choice that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    if typed.len() > MAX_TYPED_BYTES {
        return None;
    }
    choices
        .into_iter()
        .filter(|choice| choice.len() <= MAX_TYPED_BYTES)
        .map(|choice| {
            let distance = strsim::osa_distance(&typed, &choice.to_lowercase());
            (1.0 - distance as f64 / typed.len().max(choice.len()).max(1) as f64, choice)
        })
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice)
}
