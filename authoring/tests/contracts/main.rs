//! Contract files, and the calls that review, test and publish them.

mod check;
mod diff;
mod examples;
mod explain;
mod files;
mod init;
mod lint;
mod odcs;
mod publish;
mod support;
