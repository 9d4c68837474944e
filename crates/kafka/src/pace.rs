//! How fast the application works through its records.

use rollcast_engine::{Draw, Draws, Span, Timing};

/// Batches up to this long delay nothing that matters, so they are not simulated one by one.
pub(crate) const PROMPT: Span = Span::from_millis(50);

/// The same, for the rare long draws of a timing that is usually short.
const PROMPT_AT_WORST: Span = Span::from_millis(250);

/// The most draws that are averaged for the records of one batch.
const RECORD_DRAWS: u64 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Pace {
    batch: Timing,
    record: Timing,
    batch_seconds: f64,
    record_seconds: f64,
    max_records: f64,
}

impl Pace {
    pub(crate) fn new(batch: Timing, record: Timing, max_records: u32) -> Self {
        let draw = Draws::new(0, 0).stream("pace").at(0, 0);
        let (batch_seconds, record_seconds) = (mean(&batch, draw, 512), mean(&record, draw, 512));
        Self { batch, record, batch_seconds, record_seconds, max_records: max_records.into() }
    }

    /// The most records a second that one member can process.
    pub(crate) fn capacity(&self) -> f64 {
        self.max_records / self.full_batch_seconds()
    }

    /// The length of a batch once the member has caught up with `rate`, unless it never can.
    pub(crate) fn steady_cycle(&self, rate: f64) -> Option<Span> {
        let spare = (1.0 - rate * self.record_seconds).max(f64::EPSILON);
        let seconds = (self.batch_seconds / spare).max(self.batch_seconds + self.record_seconds);
        (rate <= self.capacity() * (1.0 + 1e-9)).then(|| Span::from_secs_f64(seconds))
    }

    pub(crate) fn is_prompt(&self, cycle: Option<Span>) -> bool {
        cycle.is_some_and(|cycle| cycle <= PROMPT)
            && self.batch.high().max(self.record.high()) <= PROMPT_AT_WORST
    }

    /// The records of the full batches that fit in `span`, and of one at least.
    pub(crate) fn records_in(&self, span: Span) -> f64 {
        self.max_records * (span.as_secs_f64() / self.full_batch_seconds()).floor().max(1.0)
    }

    /// A round `max.poll.records` that keeps a batch near a second, if that is fewer records than
    /// now. Its fixed work stays under a twentieth of the whole.
    pub(crate) fn smaller_batch(&self) -> Option<u32> {
        let work = |records: u32| f64::from(records) * self.record_seconds;
        let sizes = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000].into_iter();
        let mut sizes = sizes.filter(|&size| {
            f64::from(size) < self.max_records && work(size) >= 19.0 * self.batch_seconds
        });
        let smallest = sizes.next().filter(|_| !self.has_short_batches())?;
        Some(sizes.rfind(|&size| work(size) <= 1.0).unwrap_or(smallest))
    }

    /// The most records that one poll returns.
    pub(crate) fn max_records(&self) -> f64 {
        self.max_records
    }

    /// Whether full batches are short and even enough for a series of them to be taken as one.
    pub(crate) fn has_short_batches(&self) -> bool {
        self.longest_batch() <= Span::from_secs(1)
    }

    /// A length that a full batch rarely exceeds.
    pub(crate) fn longest_batch(&self) -> Span {
        self.batch.high() + Span::from_secs_f64(self.max_records * self.record_seconds)
    }

    /// The mean time for this many records, in as many batches as they need.
    pub(crate) fn mean_length(&self, records: f64) -> Span {
        Span::from_secs_f64(
            self.batches(records) * self.batch_seconds + records * self.record_seconds,
        )
    }

    /// The fixed work, and the work on the records themselves.
    pub(crate) fn draw(&self, records: f64, draw: Draw) -> (Span, Span) {
        let each = mean(&self.record, draw, (records as u64).clamp(1, RECORD_DRAWS));
        (self.batch.sample(draw).scaled(self.batches(records)), Span::from_secs_f64(each * records))
    }

    fn full_batch_seconds(&self) -> f64 {
        self.batch_seconds + self.max_records * self.record_seconds
    }

    fn batches(&self, records: f64) -> f64 {
        if records > 0.0 { (records / self.max_records).max(1.0) } else { 0.0 }
    }
}

fn mean(timing: &Timing, draw: Draw, count: u64) -> f64 {
    if *timing == Timing::fixed(timing.median()) {
        return timing.median().as_secs_f64();
    }
    let draws = (0..count).map(|index| timing.sample(draw.fork(index)).as_secs_f64());
    draws.sum::<f64>() / count as f64
}
