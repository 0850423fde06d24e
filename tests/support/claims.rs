//! Checks the verdicts of many requests at once.

use super::lists::days_ago;
use super::{Run, Scratch, line};

/// A request's address, its user agent, and the verdict that it should get.
pub type Claim<'a> = (&'a str, &'a str, &'a str);

impl Scratch {
    /// Logs each claim as a request of today, and checks the verdict that `requests` gives it.
    #[track_caller]
    pub fn judge(&self, options: &str, claims: &[Claim]) -> Run {
        let time = format!("{} 00:00:00", days_ago(0));
        let log: String = claims.iter().map(|(ip, agent, _)| line(ip, &time, "/", agent)).collect();
        let run =
            self.write("claims.log", log).run(&format!("requests claims.log --all {options}"));
        let rows = run.rows();
        assert_eq!((run.status, rows.len()), (0, claims.len()), "{}", run.stderr);
        for ((ip, agent, verdict), row) in claims.iter().zip(rows) {
            assert_eq!(row["verdict"], *verdict, "{agent} from {ip}\n{}", run.stderr);
        }
        run
    }
}
