//! The APIs that administer topics, settings and the cluster.
