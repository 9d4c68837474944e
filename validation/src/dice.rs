use rollcast_engine::{Draw, Draws};

/// Seeded choices, for building random scenarios.
pub struct Dice(Draw);

impl Dice {
    /// How many cases a property test tries. `ROLLCAST_CASES` asks for a longer search.
    pub fn cases() -> u64 {
        std::env::var("ROLLCAST_CASES").map_or(300, |count| count.parse().expect("a count"))
    }

    /// The dice of one case.
    pub fn new(case: u64, purpose: &str) -> Self {
        Self(Draws::new(case, 0).stream(purpose).at(0, 0))
    }

    /// A number in `0..sides`.
    pub fn roll(&mut self, sides: usize) -> usize {
        self.0 = self.0.fork(0);
        self.0.below(sides)
    }

    /// One of `choices`.
    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.roll(choices.len())]
    }
}
