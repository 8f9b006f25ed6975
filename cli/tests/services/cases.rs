//! The root package's tests read the Python client's bytes for each case. This is the way back.

use crate::support::{Case, Client, check_each};

#[test]
fn python_reads_what_we_write_in_every_case() {
    check_each(Case::all(), |case| {
        let server = case.serve();
        case.read(Client::Python, &server, &case.write(Client::Ours, &server)?)
    });
}
