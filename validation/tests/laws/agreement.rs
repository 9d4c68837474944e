//! However a study is made and written out, it gives the same figures.

use rayon::ThreadPoolBuilder;
use rollcast::{Depth, File, Forecast, Format, Grid, Report, Scenario};
use rollcast_ledger::Metric;
use rollcast_validation::Trial;

use crate::{for_all, score};

const RUNS: u32 = 3;
const FORMATS: [Format; 4] = [Format::Table, Format::Markdown, Format::Json, Format::Csv];

/// As the command reads a file and its `--set` flags.
fn load(trial: &Trial) -> Scenario {
    let ((text, overrides), file) = (trial.parts(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, text).unwrap();
    Scenario::load_with(&file, overrides).unwrap()
}

fn texts(forecast: &Forecast) -> [String; 4] {
    FORMATS.map(|format| forecast.text(format, Depth::Brief))
}

#[test]
fn shards_on_many_threads_merge_into_what_one_thread_gives() {
    let [one, many] =
        [1, 3].map(|count| ThreadPoolBuilder::new().num_threads(count).build().unwrap());
    for_all("shards", 20, |world, dice| {
        let trial = world.troubled(dice);
        let scenario = load(&trial);
        let grid = || Grid::new(&["traffic.scale=0.5,1,1.5"]).unwrap();
        let sweep = |grid: Grid| scenario.compare().runs(RUNS).sweep(&grid).unwrap();
        let count = 2 + dice.roll(3);
        let shards = (1..=count).rev().map(|nth| {
            let shard = many.install(|| sweep(grid().shard(&format!("{nth}/{count}")).unwrap()));
            Ok(File::new(&format!("{nth}.json"), shard.to_json()))
        });

        let (merged, whole) = (Forecast::merge(shards).unwrap(), one.install(|| sweep(grid())));
        assert!(texts(&merged) == texts(&whole), "{count} shards differ in\n{trial}");
    });
}

#[test]
fn json_and_csv_hold_the_very_scores_of_each_run() {
    for_all("formats", 20, |world, dice| {
        let trial = world.troubled(dice);
        let forecast = load(&trial).compare().seed(1).runs(RUNS).run().unwrap();
        let reopened = Forecast::from_json(&File::new("saved.json", forecast.to_json())).unwrap();
        assert!(texts(&reopened) == texts(&forecast), "it reopens changed in\n{trial}");

        let (runs, csv) = (trial.run(RUNS.into()).0, forecast.text(Format::Csv, Depth::Whole));
        let rows: Vec<Vec<&str>> = csv.lines().map(|line| line.split(',').collect()).collect();
        for metric in
            Metric::ALL.iter().copied().filter(|&m| runs[0].scores.metrics.get(m).is_some())
        {
            let scores = Vec::from_iter(runs.iter().map(|run| score(run, metric)));
            let column = rows[0].iter().position(|name| *name == metric.name()).unwrap();
            let of_cluster = rows.iter().filter(|row| row[1].is_empty());
            let in_csv: Vec<f64> = of_cluster.map(|row| row[column].parse().unwrap()).collect();
            let in_json = reopened.samples("base", metric.name()).unwrap();
            assert!(
                in_csv == scores && in_json == scores,
                "{metric}: {scores:?}, {in_csv:?} and {in_json:?} in\n{trial}"
            );
        }
    });
}
