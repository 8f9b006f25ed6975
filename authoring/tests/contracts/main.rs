//! Contract files, and the calls that review, test and publish them.

mod files;
mod support;
