//! Studies as documents: the page's own rules, driven through a browser that lives in memory.

mod browser;
mod cases;
mod random;
mod user;
