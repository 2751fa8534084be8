// Generated from the core's types by broker/src/generate. Do not edit.

setters! {
    /// Only requests with this transactional id; may contain `*`.
    transactional_id(transactional_id: impl Into<String>) = Some(transactional_id.into());
    /// Only requests for this group; may contain `*`.
    group(group: impl Into<String>) = Some(group.into());
    /// Only requests that name this topic, or end a transaction that wrote to it; may contain `*`.
    topic(topic: impl Into<String>) = Some(topic.into());
    /// Only requests that name this partition number.
    partition(partition: i32) = Some(partition);
    /// Only requests with this client.id; may contain `*`.
    client_id(client_id: impl Into<String>) = Some(client_id.into());
    /// Only requests sent to this node.
    node(node: i32) = Some(sim_core::NodeId(node));
    /// Only requests that came through this listener; the main one is 0.
    listener(listener: usize) = Some(listener);
    /// Let this many matching requests pass first.
    skip(skip: u64) = skip;
    /// Fire this often. Default: once.
    times(times: u64) = Some(times);
    /// Fire until removed.
    always() = true;
    /// Fire on a matching request with this chance, from 0 to 1. The cluster's seed decides.
    probability(probability: f64) = Some(probability);
    /// Act on the reply of a request that took effect, and not before it does.
    after() = true;
    /// Answer with this Kafka error, such as NOT_COORDINATOR.
    error(error: impl Into<String>) = Some(error.into());
    /// Make it wait this long.
    delay(delay: std::time::Duration) = Some(sim_core::Span(delay));
    /// Keep it until released, even if its connection closes.
    hold() = true;
    /// Close the connection. With a hold or a delay, the request still arrives later.
    disconnect() = true;
    /// Never answer, and leave the connection open.
    silence() = true;
}
