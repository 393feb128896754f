//! Disjoint sets of numbers, each named by its least member.

pub struct Sets(Vec<u32>);

impl Sets {
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.0[member as usize] != member {
            self.0[member as usize] = self.0[self.0[member as usize] as usize];
            member = self.0[member as usize];
        }
        member
    }

    pub fn join(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b) as usize] = a.min(b);
    }

    /// Each member's set, numbered from zero, and how many sets there are.
    pub fn numbered(mut self) -> (Vec<u32>, usize) {
        let (mut numbers, mut count) = (Vec::<u32>::with_capacity(self.0.len()), 0);
        for member in 0..self.0.len() as u32 {
            let set = self.find(member);
            numbers.push(if set == member { count } else { numbers[set as usize] });
            count += u32::from(set == member);
        }
        (numbers, count as usize)
    }
}
