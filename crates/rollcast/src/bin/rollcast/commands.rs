//! What each command does.

use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use rollcast::{BASE, Error, File, Forecast, Grid, Import, Report, Run, Scenario};

use crate::args::{self, Cli, Command, Format};
use crate::check::check;
use crate::files;
use crate::inputs::{check_standard_input, load, load_one, start, words};
use crate::observe::observe;
use crate::output::{self, emit, print, tell, warn};
use crate::plan::plan;
use crate::progress::with_progress;
use crate::ui::{Server, Start};

/// Says whether the checks hold, for a command whose status tells that.
pub(crate) fn execute(command: Command) -> Result<bool, Error> {
    match command {
        Command::Check(args) => return check(&args).map(|forecast| forecast.passed()),
        Command::Tune(args) => return tune(&args),
        Command::Plan(args) => return plan(&args),
        Command::Run(args) => run(&args),
        Command::Compare(args) => compare(&args),
        Command::Sweep(args) => sweep(args),
        Command::Explain(args) => explain(&args),
        Command::Import(args) => import(args),
        Command::Observe(args) => observe(&args),
        Command::Ui(args) => ui(&args),
        Command::Merge(args) => merge(&args),
        Command::Example { name: Some(name) } => print(Scenario::example(&name)?.text()),
        Command::Example { name: None } => print(&(rollcast::example_names().join("\n") + "\n")),
        Command::Schema => print(&Scenario::schema()),
        Command::Completions { shell } => completions(shell),
    }?;
    Ok(true)
}

fn run(args: &args::Run) -> Result<(), Error> {
    let scenario = load_one(&args.file, &args.shared, &[])?;
    let variant = [args.variant.as_deref().unwrap_or(BASE).to_owned()];
    let forecast = with_progress(args.shared.options(&variant), |options| {
        let alone = scenario.compare().with(options);
        if args.no_fixes { alone.run() } else { alone.diagnose() }
    })?;
    emit(&forecast, &args.shared.output)
}

fn compare(args: &args::Compare) -> Result<(), Error> {
    let scenarios = load(&args.files, &args.shared, &[], &[])?;
    let forecast = with_progress(args.shared.options(&args.only.variants), |options| {
        let all = scenarios[0].compare().beside(&scenarios[1..]).with(options);
        if args.sensitivity { all.run_with_sensitivity() } else { all.run() }
    })?;
    emit(&forecast, &args.shared.output)
}

fn sweep(mut args: args::Sweep) -> Result<(), Error> {
    let mut grid = Grid::new(&args.vary)?;
    if let Some(part) = &args.shard {
        grid = grid.shard(part)?;
        args.shared.output.format.get_or_insert(Format::Json);
    }
    let scenario = load_one(&args.file, &args.shared, &[])?;
    let options = args.shared.options(&args.only.variants);
    let forecast = with_progress(options, |options| scenario.compare().with(options).sweep(&grid))?;
    emit(&forecast, &args.shared.output)
}

fn merge(args: &args::Merge) -> Result<(), Error> {
    start(&args.threads)?;
    let paths: Vec<&Path> = args.files.iter().map(PathBuf::as_path).collect();
    check_standard_input(&paths)?;
    let forecast = Forecast::merge(paths.iter().map(File::read))?;
    if args.output.is_for_every_run() && !forecast.has_every_run() {
        return Err(Error::input("--all needs every run, and some shards hold only summaries")
            .with_hint("make the shards with --all too"));
    }
    output::prepare(&args.output, None, &paths)?;
    emit(&forecast, &args.output)
}

fn tune(args: &args::Tune) -> Result<bool, Error> {
    let scenario = load_one(&args.file, &args.shared, &[])?;
    let forecast = with_progress(args.shared.options(&args.only.variants), |options| {
        scenario.compare().with(options).tune(&words(&args.vary), args.minimize.as_deref())
    })?;
    emit(&forecast, &args.shared.output)?;
    Ok(forecast.passed())
}

fn explain(args: &args::Explain) -> Result<(), Error> {
    let run = match (args.run, &args.worst) {
        (Some(number), _) => Run::Number(number),
        (None, Some(measure)) => Run::Worst(measure),
        (None, None) => Run::Typical,
    };
    let (scenario, flags) =
        (load_one(&args.file, &args.shared, &[&args.trace])?, &args.shared.output);
    if args.runbook {
        print(&scenario.runbook(args.variant.as_deref().unwrap_or(BASE))?)?;
        if !flags.has_pictures() && args.trace.is_none() {
            warn(scenario.warnings());
            return Ok(());
        }
    }
    let options = args.shared.options(args.variant.as_slice());
    let story = with_progress(options, |options| scenario.compare().with(options).explain(run))?;
    if args.runbook {
        warn(&story.warnings());
        output::write_pictures(&story, flags)?;
    } else {
        emit(&story, flags)?;
    }
    args.trace.iter().try_for_each(|path| files::write(path, story.trace()))
}

fn import(args: args::Import) -> Result<(), Error> {
    let args::Import { files, cluster, context, chart, profile, workload, gap, namespace, group } =
        args;
    let profile = (!profile.is_empty()).then(|| profile.join(","));
    let import = Import { chart, profile, workload, gap, namespace, group };
    let files: Vec<File> = files.iter().map(File::read).collect::<Result<_, _>>()?;
    let imported = match cluster {
        true => import.cluster(context.as_deref(), &files, &|news| tell("note", news))?,
        false => import.files(&files)?,
    };
    imported.remarks.iter().for_each(|remark| tell("note", remark));
    print(&imported.scenario)
}

fn ui(args: &args::Ui) -> Result<(), Error> {
    start(&args.threads)?;
    let server = Server::bind(args.port, Start::new(args.file.as_deref())?)?;
    print(&format!("{}\n", server.address()))?;
    if !args.no_open && open::that_detached(server.address()).is_err() {
        tell("note", "no browser could be started, so open that address yourself");
    }
    tell("note", "the page is served until you press Ctrl-C");
    match server.run()? {}
}

fn completions(shell: clap_complete::Shell) -> Result<(), Error> {
    let names = PossibleValuesParser::new(rollcast::example_names());
    let mut cli = Cli::command().mut_subcommand("example", |example| {
        example.mut_arg("name", |name| name.value_parser(names))
    });
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "rollcast", &mut script);
    print(&String::from_utf8_lossy(&script))
}
