//! The union-find structure.

/// Disjoint sets of the numbers below some count. Each set is named by its least member.
pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    /// Each number starts in a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// The least member of this member's set. The search halves the path that it follows.
    pub fn find(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let parent = self.parents[member as usize];
            let grandparent = self.parents[parent as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    pub fn union(&mut self, a: u32, b: u32) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b) as usize] = a.min(b);
    }

    /// Numbers the sets from zero. Returns the number of each member's set, and how many sets there are.
    pub fn into_labels(mut self) -> (Vec<u32>, usize) {
        let mut labels = Vec::with_capacity(self.parents.len());
        let mut set_count = 0;
        for member in 0..self.parents.len() as u32 {
            let least = self.find(member);
            if least == member {
                labels.push(set_count);
                set_count += 1;
            } else {
                labels.push(labels[least as usize]);
            }
        }
        (labels, set_count as usize)
    }
}
