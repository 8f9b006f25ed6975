//! The library as users meet it, a module for each topic.

mod cel;

mod interop;
mod keys;

mod migrations;

mod support;

mod writing;
