//! The page: served live by the control port, or written to a file with recordings inside.
//!
//! Its source is in `broker/ui`. The routes under `/page` are private to it and promise nothing.

mod export;
mod feed;
mod preview;
mod routes;
mod timeline;

pub use export::write_html;
pub use routes::routes;

/// Built by `npm run build` in `broker/ui`, and committed so that cargo does not need Node.
const PAGE: &str = include_str!("../../ui/page.html");

/// All that the page is sent, for its generated types.
#[cfg(test)]
pub type Sent = (feed::Feed<'static>, export::Exported<'static>, routes::Listing);
