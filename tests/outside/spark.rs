//! The Spark job, on a cluster of two executors on this machine.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use crate::support::history::{Lines, gzip};
use crate::support::{Run, Scratch};

/// Spark's own processes, on loopback alone. `viewfs://archive/` stands in for HDFS and S3.
fn submit(scratch: &Scratch, arguments: &[&str]) -> Run {
    let python = std::env::var_os("CRAWLSTAT_PYTHON").unwrap_or_else(|| "python3".into());
    let locate = ["-c", "import pyspark; print(pyspark.__path__[0], end='')"];
    let home =
        PathBuf::from(Run::from(Command::new(&python).args(locate).output().unwrap()).clean());
    let remote = scratch.path("remote");

    let mut command = Command::new(home.join("bin/spark-submit"));
    command.args(["--master", "local-cluster[2,1,1024]"]);
    for setting in [
        "spark.ui.enabled=false",
        "spark.driver.host=127.0.0.1",
        "spark.driver.bindAddress=127.0.0.1",
        &format!(
            "spark.hadoop.fs.viewfs.mounttable.archive.link./logs=file://{}",
            remote.display()
        ),
    ] {
        command.args(["--conf", setting]);
    }
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/spark/ingest.py")).args(arguments);
    command.env("SPARK_HOME", &home).env("PYSPARK_PYTHON", &python);
    command.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_LOCAL_HOSTNAME", "localhost");
    command.env("SPARK_SCALA_VERSION", "2.13").env("SPARK_WORKER_DIR", scratch.path("work"));
    command.current_dir(scratch.path("")).output().unwrap().into()
}

#[test]
fn the_job_equals_one_direct_ingest_although_a_task_fails_once() {
    let (scratch, logs) = (Scratch::new(), [1, 2, 3, 4, 5].map(|seed| Lines::new(3000, 3, seed)));
    let [a, b, c, d, e] = &logs;
    scratch
        .write("local/web 1/access.log", a.text())
        .write("local/web 1/access.log.1.gz", gzip(b.text()));
    scratch.write("local/web2/access.log", c.text()).write("local/web2/error.log", "[error] no\n");
    scratch.write("remote/2026/d.gz", gzip(d.text()));
    scratch.write("remote/e.log", e.text().trim_end()).age("remote/e.log");
    // A copy, and an earlier state, of logs that other tasks read.
    scratch.write("remote/a.gz", gzip(a.text())).write("remote/c.log", c.part(0..1234).text());

    // The first run of all does its work and then fails.
    let (binary, failed) = (env!("CARGO_BIN_EXE_crawlstat"), scratch.path("failed"));
    let script = format!(
        "#!/bin/sh\n'{binary}' \"$@\" || exit\necho \"$1\" >> '{}'\n! mkdir '{}' 2> /dev/null\n",
        scratch.path("calls").display(),
        failed.display(),
    );
    let flaky = scratch.write("flaky", script).path("flaky");
    std::fs::set_permissions(&flaky, PermissionsExt::from_mode(0o755)).unwrap();

    let job = "local viewfs://archive/logs --db spark.db --share-size 1m --crawlstat ./flaky";
    let arguments: Vec<_> = job.split(' ').chain(["--", "--trusted-proxy", "private"]).collect();
    let run = submit(&scratch, &arguments).exits(0).says("crawlstat ended with status 1");
    // spark-submit passes on all that the job prints as standard output.
    assert!(run.stdout.contains("web2/error.log"), "{}", run.stdout);
    assert!(failed.exists());
    assert!(scratch.read("calls").matches("ingest").count() > 4, "the files should be shared out");

    scratch.holds("spark.db", &logs.each_ref());
    scratch.run("ingest local remote --db direct.db --trusted-proxy private --quiet").clean();
    for table in ["", "--all --by crawler,variant,host,status,hour"] {
        let [spark, direct] = ["spark.db", "direct.db"]
            .map(|db| scratch.run(&format!("scan --db {db} {table}")).clean());
        assert_eq!(spark, direct);
    }
}
