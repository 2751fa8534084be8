//! From a frame to its handler, past the fault rules, and from a response back to a frame.

use std::fmt::Display;

use bytes::{Buf, BufMut, Bytes};
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};

use super::{Api, api_versions, row_of};
use crate::cluster::Cluster;
use crate::model::{About, ApiName, Call, ConnectionId, EventKind, Frame, Origin, Output, Refusal};

/// Guessing costs less than having the codec add a reply up before it writes it.
const USUAL_REPLY_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Arrived,
    /// The rules have had their say: it was held, delayed, or parked for a retry.
    Resumed,
}

impl Cluster {
    pub(crate) fn receive(&mut self, connection: ConnectionId, frame: Bytes) {
        if let Err(cause) = self.dispatch(connection, frame) {
            self.hang_up(connection, cause);
        }
    }

    fn dispatch(&mut self, connection: ConnectionId, mut frame: Bytes) -> Result<(), String> {
        let size = frame.len();
        let mut prefix = frame
            .get(..8)
            .ok_or_else(|| format!("a frame of {size} bytes has no room for a request header"))?;
        let (api, version, correlation_id) =
            (ApiName(prefix.get_i16()), prefix.get_i16(), prefix.get_i32());
        let row = row_of(api).ok_or_else(|| unsupported_api(api))?;
        if !(row.min..=row.max).contains(&version) {
            if api != ApiKey::ApiVersions {
                return Err(format!(
                    "{api} v{version} is not supported; v{} to v{} are",
                    row.min, row.max
                ));
            }
            let frame = encode(correlation_id, &api_versions::unsupported_version(), 0)?;
            self.send(connection, Some(frame));
            return Ok(());
        }
        let header =
            RequestHeader::decode(&mut frame, (row.header_version)(version)).map_err(|error| {
                format!("the header of {api} v{version} is malformed: {}", error.to_string().trim())
            })?;

        let Some(open) = self.connections.get_mut(&connection) else {
            return Ok(());
        };
        let client_id = header.client_id.as_deref().unwrap_or_default();
        if *open.client_id != *client_id {
            open.client_id = client_id.into();
        }
        let call = Call {
            id: *open.call.insert(self.ids.call()),
            origin: Origin {
                connection,
                listener: open.listener,
                client_id: open.client_id.clone(),
            },
            node: open.node,
            api,
            version,
            correlation_id,
            received_at: self.clock.host(),
            body: frame,
        };
        (row.serve)(self, call, Stage::Arrived);
        Ok(())
    }

    /// Serves a request that was kept aside, even if its connection has closed since.
    pub(crate) fn resume_call(&mut self, call: Call) {
        if let Some(row) = row_of(call.api).filter(|_| self.nodes.is_running(call.node)) {
            (row.serve)(self, call, Stage::Resumed);
            self.origin = None;
        }
    }

    /// The one way to answer a request, at once or after it was parked.
    pub(crate) fn reply<A: Api>(&mut self, call: &Call, response: A::Response) {
        let frame = encode(call.correlation_id, &response, call.version);
        self.reply_encoded::<A>(call, frame, || A::succeeded(&response));
    }

    pub(super) fn reply_encoded<A: Api>(
        &mut self,
        call: &Call,
        frame: Result<Frame, String>,
        succeeded: impl FnOnce() -> bool,
    ) {
        let frame = match frame {
            Ok(frame) => frame,
            Err(cause) => {
                return self.hang_up(call.origin.connection, format!("{}: {cause}", call.api));
            }
        };
        if self.rules.watch(call.api, true)
            && succeeded()
            && let Ok(request) = A::read(&call.body, call.version)
        {
            let subject = request.subject(self);
            return self.intercept_reply(call, &subject, frame);
        }
        self.send(call.origin.connection, Some(frame));
    }

    /// Ends a connection's current request, with or without an answer.
    pub(crate) fn send(&mut self, connection: ConnectionId, frame: Option<Frame>) {
        if let Some(open) = self.connections.get_mut(&connection) {
            open.call = None;
            self.outputs.push(match frame {
                Some(frame) => Output::Reply { connection, frame },
                None => Output::NoReply { connection },
            });
        }
    }

    /// Answers with an error and does nothing else. With `acks=0`, closing is the only way to.
    pub(crate) fn send_refusal(&mut self, call: &Call, error: ResponseError) {
        match row_of(call.api).map(|row| (row.refusal)(call, error)) {
            Some(Ok(frame)) => self.send(call.origin.connection, Some(frame)),
            Some(Err(cause)) => self.hang_up(call.origin.connection, cause),
            None => self.close(call.origin.connection),
        }
    }

    /// Records why a request gets `error`, and returns the code for its reply.
    pub(crate) fn refuse(
        &mut self,
        call: &Call,
        error: ResponseError,
        reason: &dyn Display,
        about: About,
    ) -> i16 {
        let refusal =
            Refusal { api: call.api, error: error.into(), reason: reason.to_string(), about };
        self.emit(EventKind::Refused(refusal));
        error.code()
    }

    /// What Kafka does with a request that it cannot answer.
    pub(crate) fn hang_up(&mut self, connection: ConnectionId, cause: impl Display) {
        if let Some(open) = self.connections.get(&connection) {
            let client = match &*open.client_id {
                "" => String::new(),
                id => format!(" from client {id:?}"),
            };
            self.warn(format!("closed a connection{client} to node {}: {cause}", open.node));
            self.close(connection);
        }
    }
}

fn unsupported_api(api: ApiName) -> String {
    let sasl = api == ApiKey::SaslHandshake || api == ApiKey::SaslAuthenticate;
    let hint = if sasl {
        ". There is no SASL here: set security.protocol=PLAINTEXT in the client"
    } else {
        ""
    };
    format!("{api} is not supported{hint}")
}

pub(super) fn serve<A: Api>(cluster: &mut Cluster, call: Call, stage: Stage) {
    let (api, version) = (call.api, call.version);
    let request = match A::read(&call.body, version) {
        Ok(request) => request,
        Err(cause) => {
            return cluster.hang_up(
                call.origin.connection,
                format!("{api} v{version} is malformed: {cause}"),
            );
        }
    };
    cluster.origin = Some(call.origin.clone());
    if stage == Stage::Arrived && (cluster.config.trace_requests || cluster.rules.watch(api, false))
    {
        let subject = request.subject(cluster);
        if cluster.config.trace_requests {
            let subject = Box::new(subject.clone());
            cluster.emit(EventKind::Request { api, version, node: call.node, subject });
        }
        if cluster.intercept_request(&call, &subject) {
            return;
        }
    }
    if let Some(response) = request.handle(cluster, &call) {
        cluster.reply::<A>(&call, response);
    }
}

pub(super) fn refusal_frame<A: Api>(call: &Call, error: ResponseError) -> Result<Frame, String> {
    let request = A::read(&call.body, call.version)?;
    if !request.expects_reply() {
        return Err(format!(
            "{} with acks=0 failed with {}",
            call.api,
            crate::model::ErrorName::from(error)
        ));
    }
    encode(call.correlation_id, &request.refuse(error, call.version), call.version)
}

pub(super) fn encode<R: Encodable + HeaderVersion>(
    correlation_id: i32,
    response: &R,
    version: i16,
) -> Result<Frame, String> {
    let header = ResponseHeader::default().with_correlation_id(correlation_id);
    let mut bytes = Vec::with_capacity(USUAL_REPLY_BYTES);
    bytes.put_u32(0);
    header
        .encode(&mut bytes, R::header_version(version))
        .and_then(|()| response.encode(&mut bytes, version))
        .map_err(|error| format!("the reply cannot be encoded at v{version}: {error}"))?;
    let size = bytes.len() - 4;
    (&mut bytes[..4]).put_u32(size as u32);
    Ok(Frame { first: bytes.into(), rest: Vec::new(), shared_size: 0 })
}
