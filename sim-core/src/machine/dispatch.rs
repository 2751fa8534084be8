//! From a frame to its handler, past the fault rules, and from there to an answer.

use bytes::{Buf, Bytes};
use kafka_protocol::messages::ApiKey;

use super::Machine;
use crate::api::{ApiRow, Encoded, Progress, read_header, row_for, row_of, unsupported_version};
use crate::model::{ApiName, Call, ConnectionId, EventKind, Origin};

impl Machine {
    pub(super) fn receive(&mut self, connection: ConnectionId, frame: Bytes) {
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
            self.send(connection, Some(unsupported_version(correlation_id)?));
            return Ok(());
        }
        let header = read_header(&mut frame, (row.header_version)(version))
            .map_err(|cause| format!("the header of {api} v{version} is malformed: {cause}"))?;

        let Some(open) = self.connections.get_mut(&connection) else {
            return Ok(());
        };
        let client_id = header.client_id.as_deref().unwrap_or_default();
        if *open.client_id != *client_id {
            open.client_id = client_id.into();
        }
        self.last_call.0 += 1;
        let call = Call {
            id: *open.call.insert(self.last_call),
            origin: Origin {
                connection,
                listener: open.listener,
                host: open.host,
                client_id: open.client_id.clone(),
            },
            node: open.node,
            api,
            version,
            correlation_id,
            received_at: self.cluster.clock().host(),
            body: frame,
        };
        self.cluster.set_origin(Some(&call));
        if !self.screen(row, &call) {
            self.serve(&call);
        }
        Ok(())
    }

    /// Traces a request that has just arrived, and returns whether a rule took it.
    fn screen(&mut self, row: &ApiRow, call: &Call) -> bool {
        let traces = self.cluster.config().trace_requests;
        let wanted = traces || self.rules.watch(call.api, false);
        let Some(subject) = wanted.then(|| (row.subject)(&self.cluster, call)).flatten() else {
            return false;
        };
        if traces {
            let Call { api, version, node, .. } = *call;
            let subject = Box::new(subject.clone());
            self.cluster.emit(EventKind::Request { api, version, node, subject });
        }
        self.intercept_request(call, &subject)
    }

    /// Also for a request that was kept aside, even if its connection has closed since.
    pub(super) fn serve(&mut self, call: &Call) {
        if self.cluster.nodes().is_running(call.node) {
            self.cluster.set_origin(Some(call));
            let progress = (row_for(call).serve)(&mut self.cluster, call);
            self.heed_notices();
            self.proceed(call, progress);
        }
    }

    /// The one way on for a request that was handled, at once or after it waited.
    pub(super) fn proceed(&mut self, call: &Call, progress: Progress) {
        let connection = call.origin.connection;
        self.cluster.set_origin(Some(call));
        match progress {
            Progress::Reply(Encoded { frame, took_effect }) => {
                let watched = took_effect && self.rules.watch(call.api, true);
                match watched.then(|| (row_for(call).subject)(&self.cluster, call)).flatten() {
                    Some(subject) => self.intercept_reply(call, &subject, frame),
                    None => self.send(connection, Some(frame)),
                }
            }
            Progress::NoReply => self.send(connection, None),
            Progress::Close => self.close(connection),
            Progress::HangUp(cause) => self.hang_up(connection, cause),
            Progress::Wait(wait) => self.park(call, wait),
            Progress::Held => {}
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
