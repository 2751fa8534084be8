//! Commands that move cluster time.

use crate::cluster::Cluster;
use crate::model::Span;

pub(crate) fn advance_clock(cluster: &mut Cluster, duration: Span) -> Result<String, String> {
    if cluster.clock().now().since(cluster.clock().wall()).saturating_add(duration.0) > Span::MAX {
        return Err("the clock may run at most 100 years ahead".into());
    }
    cluster.advance_clock(duration.0);
    Ok(format!("advanced the clock by {duration}"))
}

pub(crate) fn pause_clock(cluster: &mut Cluster, paused: bool) -> String {
    cluster.pause_clock(paused);
    format!("{} the clock", if paused { "paused" } else { "resumed" })
}
