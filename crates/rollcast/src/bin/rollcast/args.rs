//! The commands and their flags.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use rollcast::Options;

/// Forecasts a rollout of Pulsar or Kafka on Kubernetes: who is unavailable,
/// for how long, why, and which change helps.
#[derive(Parser)]
#[command(
    name = "rollcast",
    version,
    after_help = "Examples:
  rollcast example pulsar-strategies | rollcast compare -
  rollcast import values.yaml broker.conf > scenario.yaml
  rollcast run scenario.yaml --html report.html

Exit status: 0 fine, 1 a check failed, 2 bad input or usage, 3 an I/O or internal failure."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Forecast the base scenario: its scores, their causes, and what would help
    Run(Run),
    /// Set the base and its variants, or several files, side by side
    Compare(Compare),
    /// Try every variant at every point of a grid
    Sweep(Sweep),
    /// Fail if a check does not hold, or a change makes a score worse
    Check(Check),
    /// Find a safe value of a setting, which meets the checks
    Tune(Tune),
    /// Search for the best way to roll out, and write its patch and its runbook
    Plan(Plan),
    /// Tell one run as a story, and trace its longest outage to its cause
    Explain(Explain),
    /// Write a scenario from your Helm values, manifests, properties, metrics and logs
    Import(Import),
    /// Score a real rollout from its pod watch and logs, and fit a scenario to it
    Observe(Observe),
    /// Edit a scenario in a browser, and see its forecast follow
    Ui(Ui),
    /// Join the shards of a sweep
    Merge(Merge),
    /// Print an embedded scenario, or list them all
    #[command(after_help = "Examples:
  rollcast example
  rollcast example pulsar-strategies > scenario.yaml")]
    Example {
        /// The scenario to print
        name: Option<String>,
    },
    /// Print the JSON Schema of a scenario, for an editor
    #[command(after_help = "Examples:
  rollcast schema > rollcast.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Examples:
  source <(rollcast completions bash)
  rollcast completions fish > ~/.config/fish/completions/rollcast.fish")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast run scenario.yaml
  rollcast run scenario.yaml --set kubernetes.terminationGracePeriodSeconds=120
  rollcast run scenario.yaml --variant on-delete --html report.html")]
pub(crate) struct Run {
    /// The scenario, or - for standard input
    pub(crate) file: PathBuf,
    /// Forecast this variant in place of the base
    #[arg(long, value_name = "NAME")]
    pub(crate) variant: Option<String>,
    /// Do not simulate the fixes of the findings, and so offer none
    #[arg(long)]
    pub(crate) no_fixes: bool,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast example pulsar-strategies | rollcast compare -
  rollcast compare today.yaml proposal.yaml --html report.html
  rollcast compare scenario.yaml --sensitivity")]
pub(crate) struct Compare {
    /// One scenario with variants, or several whose bases are compared; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// Also vary each assumed timing, to see whether the ranking survives
    #[arg(long)]
    pub(crate) sensitivity: bool,
    #[command(flatten)]
    pub(crate) only: Only,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast sweep scenario.yaml --vary kubernetes.terminationGracePeriodSeconds=30..300:30
  rollcast sweep scenario.yaml --vary pulsar.brokers=6,9,12 --plots plots --format csv
  rollcast sweep scenario.yaml --vary pulsar.brokers=3..30:3 --shard 1/4 > shard-1.json")]
pub(crate) struct Sweep {
    /// The scenario, or - for standard input
    pub(crate) file: PathBuf,
    /// An axis: PATH=A,B,C or PATH=LO..HI:STEP, with both ends. Repeat it for a grid
    #[arg(long, required = true, value_name = "PATH=VALUES")]
    pub(crate) vary: Vec<String>,
    /// Do only part I of N, from 1, as JSON for `merge`
    #[arg(long, value_name = "I/N", conflicts_with_all = ["html", "plots"])]
    pub(crate) shard: Option<String>,
    #[command(flatten)]
    pub(crate) only: Only,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast check scenario.yaml --junit rollcast.xml
  rollcast check services/*.yaml --before ../main --policy policy.yaml --format markdown
  rollcast compare scenario.yaml --format json > baseline.json
  rollcast check scenario.yaml --baseline baseline.json")]
pub(crate) struct Check {
    /// The scenarios; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// A result saved with --format json, which no score may be worse than
    #[arg(long, value_name = "RESULT.json")]
    pub(crate) baseline: Option<PathBuf>,
    /// A folder with the old files at the same paths, which no score may be worse than
    #[arg(long, value_name = "FOLDER", conflicts_with = "baseline")]
    pub(crate) before: Option<PathBuf>,
    /// A file whose checks hold for every workload, beside each scenario's own
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// How much worse than the baseline or the old files a mean may be, such as 5% or 0.05
    #[arg(long, default_value = "10%", value_name = "SHARE", value_parser = share)]
    pub(crate) tolerance: f64,
    /// Also write the outcomes as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) only: Only,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast tune scenario.yaml
  rollcast tune scenario.yaml --vary pulsar.brokers=4..12
  rollcast tune scenario.yaml --vary kubernetes.minReadySeconds=0..60:10 --minimize peak_lag")]
pub(crate) struct Tune {
    /// The scenario, or - for standard input
    pub(crate) file: PathBuf,
    /// An axis, as for sweep [default: Pulsar's grace period, or Kafka's session timeout]
    #[arg(long, value_name = "PATH=VALUES")]
    pub(crate) vary: Vec<String>,
    /// Choose the lowest METRIC or METRIC.STATISTIC in place of the smallest values
    #[arg(long, value_name = "METRIC")]
    pub(crate) minimize: Option<String>,
    #[command(flatten)]
    pub(crate) only: Only,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast plan scenario.yaml
  rollcast plan scenario.yaml --keep rollout.strategy --save planned.yaml
  rollcast plan scenario.yaml --patch rollout.patch --runbook runbook.sh")]
pub(crate) struct Plan {
    /// The scenario, or - for standard input
    pub(crate) file: PathBuf,
    /// Search only these axes, written as for sweep [default: all that an operator can change]
    #[arg(long, value_name = "PATH=VALUES")]
    pub(crate) vary: Vec<String>,
    /// Leave this setting, or all below it, as it is. Repeat it for several
    #[arg(long, value_name = "PATH")]
    pub(crate) keep: Vec<String>,
    /// Start from this variant in place of the base
    #[arg(long, value_name = "NAME")]
    pub(crate) variant: Option<String>,
    /// Also write a scenario of the planned rollout and the next
    #[arg(long, value_name = "FILE")]
    pub(crate) save: Option<PathBuf>,
    /// Also write a diff of the files under `from`, for `patch -p1` in the scenario's folder
    #[arg(long, value_name = "FILE")]
    pub(crate) patch: Option<PathBuf>,
    /// Also write the script that carries the planned rollout out
    #[arg(long, value_name = "FILE")]
    pub(crate) runbook: Option<PathBuf>,
    /// For rollcast.dask_plan: print each batch of jobs as a line, and read their scores
    #[arg(long, hide = true)]
    pub(crate) delegate: bool,
    /// For rollcast.dask_plan: do one of those jobs, and print its scores
    #[arg(long, hide = true, value_name = "JSON", conflicts_with = "delegate")]
    pub(crate) job: Option<String>,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast explain scenario.yaml --worst max_outage_seconds
  rollcast explain scenario.yaml --variant on-delete --runbook > runbook.sh
  rollcast explain scenario.yaml --run 17 --trace run-17.json")]
pub(crate) struct Explain {
    /// The scenario, or - for standard input
    pub(crate) file: PathBuf,
    /// The run, from 0 [default: the one with the median downtime]
    #[arg(long, value_name = "N", conflicts_with = "worst")]
    pub(crate) run: Option<u32>,
    /// Take the run in which METRIC, or METRIC[NAMESPACE], was worst
    #[arg(long, value_name = "METRIC")]
    pub(crate) worst: Option<String>,
    /// Explain this variant in place of the base
    #[arg(long, value_name = "NAME")]
    pub(crate) variant: Option<String>,
    /// Print a bash script that carries out the rollout, in place of the story
    #[arg(long, conflicts_with = "format")]
    pub(crate) runbook: bool,
    /// Also write a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub(crate) trace: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast import values.yaml broker.conf | rollcast compare -
  rollcast import deployment.yaml application.yml --profile prod > scenario.yaml")]
pub(crate) struct Import {
    /// Your files, recognised by content. Later ones override earlier ones; - is standard input
    #[arg(required_unless_present = "cluster", value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// Fetch the files from a cluster, with your kubectl. It only reads, and never a Secret
    #[arg(long)]
    pub(crate) cluster: bool,
    /// The kube context for --cluster [default: the current one]
    #[arg(long, value_name = "NAME", requires = "cluster")]
    pub(crate) context: Option<String>,
    /// The Helm chart whose defaults lie under the values: a version of Apache's, or datastax
    #[arg(long, value_name = "VERSION")]
    pub(crate) chart: Option<String>,
    /// The active Spring or Quarkus profiles
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub(crate) profile: Vec<String>,
    /// The workload to take, where there are several
    #[arg(long, value_name = "[NAMESPACE/]NAME[/CONTAINER]")]
    pub(crate) workload: Option<String>,
    /// The time between two snapshots of kafka-consumer-groups --describe
    #[arg(long, value_name = "DURATION")]
    pub(crate) gap: Option<String>,
    /// The namespace that a bundle list belongs to
    #[arg(long, value_name = "TENANT/NAMESPACE")]
    pub(crate) namespace: Option<String>,
    /// The consumer group to take, where the files hold several
    #[arg(long, value_name = "NAME")]
    pub(crate) group: Option<String>,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast observe watch.json logs/
  rollcast observe watch.json logs/ --against scenario.yaml --save fitted.yaml
  rollcast observe --cluster --workload shop/orders --against scenario.yaml")]
pub(crate) struct Observe {
    /// Pod watches, events and logs, folders of them, or - for standard input
    #[arg(required_unless_present = "cluster", conflicts_with = "cluster")]
    pub(crate) files: Vec<PathBuf>,
    /// Follow a rollout live, with read-only kubectl calls, until it ends or Ctrl-C
    #[arg(long)]
    pub(crate) cluster: bool,
    /// The kube context [default: the current one]
    #[arg(long, value_name = "NAME", conflicts_with = "files")]
    pub(crate) context: Option<String>,
    /// With --cluster, how many quiet seconds after the last pod end it
    #[arg(long, value_name = "SECONDS", default_value_t = 60, conflicts_with = "files")]
    pub(crate) settle: u16,
    /// The StatefulSet or Deployment, if several changed
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    pub(crate) workload: Option<String>,
    /// The consumer group, if the logs have several
    #[arg(long, value_name = "NAME")]
    pub(crate) group: Option<String>,
    /// Leave out stops before this time, such as 2026-12-29T10:56:40Z
    #[arg(long, value_name = "TIME")]
    pub(crate) since: Option<String>,
    /// Leave out what happened after this time
    #[arg(long, value_name = "TIME")]
    pub(crate) until: Option<String>,
    /// Place the rollout in this scenario's forecast, and say which timings were off
    #[arg(long, value_name = "SCENARIO")]
    pub(crate) against: Option<PathBuf>,
    /// The variant that was carried out, in place of the base
    #[arg(long, value_name = "NAME", requires = "against")]
    pub(crate) variant: Option<String>,
    /// Write that scenario again, with the measured timings
    #[arg(long, value_name = "FILE", requires = "against")]
    pub(crate) save: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast merge shard-*.json
  rollcast merge shard-*.json --format csv --html sweep.html > sweep.csv")]
pub(crate) struct Merge {
    /// The JSON of every shard, in any order
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) threads: Threads,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
#[command(after_help = "Examples:
  rollcast ui
  rollcast ui scenario.yaml --port 8040 --no-open")]
pub(crate) struct Ui {
    /// The scenario to start from. The page never writes it
    pub(crate) file: Option<PathBuf>,
    /// The port on 127.0.0.1; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(crate) port: u16,
    /// Only print the address, and open no browser
    #[arg(long)]
    pub(crate) no_open: bool,
    #[command(flatten)]
    pub(crate) threads: Threads,
}

#[derive(Args)]
pub(crate) struct Threads {
    /// Threads. The result is the same for any number [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub(crate) jobs: Option<u16>,
}

#[derive(Args)]
pub(crate) struct Only {
    /// Take only this variant. Repeat it for several; the others are compared with the first
    #[arg(long = "variant", value_name = "NAME")]
    pub(crate) variants: Vec<String>,
}

/// The flags of every command that simulates.
#[derive(Args)]
#[command(next_help_heading = "Simulation")]
pub(crate) struct Shared {
    /// Override a value of the scenario. VALUE is YAML, and null unsets
    #[arg(long, value_name = "PATH=VALUE")]
    pub(crate) set: Vec<String>,
    /// The seed of all random draws [default: the scenario's]
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
    /// Runs of each variant [default: the scenario's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Options::MAX_RUNS)))]
    pub(crate) runs: Option<u32>,
    #[command(flatten)]
    pub(crate) threads: Threads,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub(crate) struct Output {
    /// What goes to standard output [default: table]
    #[arg(long, value_enum, ignore_case = true)]
    pub(crate) format: Option<Format>,
    /// Print the whole report. CSV and JSON then have every run of every namespace
    #[arg(long)]
    pub(crate) all: bool,
    /// Also write the review page, one file that fetches nothing
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,
    /// Also write each figure as SVG and PNG
    #[arg(long, value_name = "DIR")]
    pub(crate) plots: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
}

fn share(text: &str) -> Result<f64, String> {
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
        // A bare 5 could mean 5% or five times.
        None => text.parse().ok().filter(|fraction| *fraction < 1.0),
    };
    let share = share.filter(|share| share.is_finite() && *share >= 0.0);
    share.ok_or_else(|| "write a percentage such as 5%, or a fraction below 1".to_owned())
}
