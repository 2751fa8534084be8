//! The page's part of the control port.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sim_core::{Machine, Offset, TopicPartition};
use tokio::task::spawn_blocking;

use super::PAGE;
use super::export::Playable;
use super::feed::Capture;
use super::preview::Budget;
use harness::recording::Recording;
use replayer::{Script, catalogue};
use server::Handle;
use server::clock;

type Answer = Result<Response, StatusCode>;

#[derive(Clone)]
struct Live {
    handle: Handle,
    /// Tells a page that outlived its broker that event numbers have started again.
    run: String,
}

pub fn routes(handle: Handle) -> Router {
    Router::new()
        .route("/", get(page))
        .route("/page/feed", get(feed))
        .route("/page/record", get(record))
        .route("/page/scenarios", get(scenarios))
        .route("/page/scenarios/{name}", get(scenario))
        .with_state(Live { handle, run: clock::since_1970().as_nanos().to_string() })
}

#[derive(Deserialize)]
struct PageQuery {
    embed: Option<String>,
}

async fn page(Query(query): Query<PageQuery>) -> impl IntoResponse {
    // Only the embed view may be framed by another site: it has no buttons that act on the cluster.
    let framing =
        query.embed.is_none().then_some([(CONTENT_SECURITY_POLICY, "frame-ancestors 'self'")]);
    (framing, Html(PAGE))
}

#[derive(Deserialize)]
struct FeedQuery {
    run: Option<String>,
    after: Option<u64>,
}

async fn feed(State(live): State<Live>, Query(query): Query<FeedQuery>) -> Answer {
    let after = query.after.filter(|_| query.run.as_ref() == Some(&live.run));
    let capture = live.handle.inspect_async(move |cluster| Capture::take(cluster, after));
    let capture = capture.await.map_err(broken)?;
    aside(move || Json(capture.feed(&live.run)).into_response()).await
}

#[derive(Deserialize)]
struct RecordQuery {
    partition: TopicPartition,
    offset: Offset,
    /// With `at`, the `seq` of an event, the moment that the page shows.
    run: String,
    at: u64,
}

/// The batch that holds an offset, with that one record; null if there is none, or if it may not
/// be the one that was there at that moment.
async fn record(State(live): State<Live>, Query(query): Query<RecordQuery>) -> Answer {
    let RecordQuery { partition, offset, run, at } = query;
    let same_run = run == live.run;
    let find = move |cluster: &Machine| {
        let unchanged = same_run && cluster.rewritten_at() <= at;
        cluster.batches(&partition, offset).next().filter(|_| unchanged).cloned()
    };
    let batch = live.handle.inspect_async(find).await.map_err(broken)?;
    let batch = batch.filter(|batch| batch.base_offset() <= offset);
    let mut budget = Budget::ONE_RECORD;
    aside(move || Json(batch.map(|batch| budget.preview_through(&batch, offset)))).await
}

#[derive(Serialize, JsonSchema)]
pub struct Listing {
    name: String,
    title: String,
    summary: String,
    /// The whole file, to search in.
    text: String,
}

async fn scenarios() -> Answer {
    let listing = |script: &Script| Listing {
        name: script.name.clone(),
        title: script.file.title.clone(),
        summary: script.file.summary.clone(),
        text: script.text().to_owned(),
    };
    aside(move || Json(catalogue().iter().map(listing).collect::<Vec<_>>())).await
}

/// Plays on a cluster of its own, so the live one is not disturbed.
async fn scenario(Path(name): Path<String>) -> Answer {
    aside(move || match replayer::builtin(&name) {
        Ok(scenario) => {
            Ok(Json(Playable::from(&Recording::from(&replayer::run::rehearse(&scenario))))
                .into_response())
        }
        Err(error) => Err((StatusCode::NOT_FOUND, error.to_string())),
    })
    .await
}

/// Keeps decoding and encoding from delaying the commands that share this thread.
async fn aside<T: IntoResponse>(work: impl FnOnce() -> T + Send + 'static) -> Answer {
    spawn_blocking(|| work().into_response()).await.map_err(broken)
}

fn broken(_: impl std::error::Error) -> StatusCode {
    StatusCode::INTERNAL_SERVER_ERROR
}
