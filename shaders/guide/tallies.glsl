// What learn.comp and digest.comp agree on. For both, `trace.first_sample` is the round's number, and
// `trace.sample_count` its paths.

// A cell's usual light is this many units, and one note is at most that many.
const float USUAL_IN_A_TALLY = 64.0;
const float MOST_IN_A_TALLY = 262144.0;

// The scene is judged once it has had this many visits, which are counted in larger units so that their sum fits.
const uint VISITS_A_UNIT = 16, VISITS_TO_JUDGE = 1 << 18;

// Out in the open the light is plain to see, and steering would only disturb the even spread of a pixel's samples. The
// guide then learns no more, and keeps only its choice of lights.
bool has_nothing_to_find() {
    return guide.visits >= VISITS_TO_JUDGE / VISITS_A_UNIT && guide.promise < guide.visits / 4;
}

uint first_entry(uint cell, uint table) {
    return (cell * TABLES + table) * TABLE_ENTRIES;
}

// An octant with this many visits in one round gets a cell. Larger rounds thus give both more cells and more notes in
// each (Müller et al., "Practical Path Guiding for Efficient Light-Transport Simulation", 2017).
uint visits_to_split(uint level) {
    return level + 1 < LEVELS ? uint(1.5 * sqrt(float(trace.sample_count))) : NONE;
}
