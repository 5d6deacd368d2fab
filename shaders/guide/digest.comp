#version 460
// After each round of learning: takes a cell's tallies into its means, makes its tables anew, and splits it where it is
// busy. A workgroup has one cell, and an invocation one row of each table.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

#include "constants.glsl"
#include "model/scene.glsl"
#include "model/nearness.glsl"
#include "guide/guide.glsl"
#include "guide/tallies.glsl"

layout(local_size_x = TABLE_SIDE) in;

// Old rounds knew less of the indirect light, so their visits count for this share in each next one.
const float MEMORY = 0.9;
// A new cell takes its parent's means for this many visits of its own.
const float INHERITED_VISITS = 512.0;
// The least share of each table that ignores what has been learned, so that no light is out of reach.
const float LEAST_DOUBT = 0.1;
// Of that, this much is spread evenly, which keeps each entry's chance far above the rounding of the running sums.
const float EVEN_SHARE = 0.1;
// If a note did not fit in a tally, the next round's have room for this many times as much.
const float HEADROOM = 16.0;
// A lamp's is lower, since bounces find it too.
const float LEAST_SHADOW_CHANCE = 1.0 / 32.0, LEAST_LAMP_CHANCE = 1.0 / 2048.0;
// A kind of light that brings this share of a cell's light gets a shadow ray from every bounce.
const float WORTH_EVERY_RAY = 0.25;
// Below this share its chance falls faster. A whole subgroup waits while one lane chooses a light, so rare must be very rare.
const float NEGLIGIBLE = 1.0 / 256.0;
// So that a few corners do not speak for a whole scene. A promise that rests on a guess counts for less.
const float MOST_PROMISE = 32.0, GUESSED_PROMISE = 8.0;

uint cell = gl_WorkGroupID.x, row = gl_LocalInvocationID.x;
shared vec4 row_sums[TABLE_SIDE];
shared uint new_children[8];

// Sums over all rows, always in the same order. `before` gets that over the earlier rows.
vec4 sum_over_rows(vec4 own, out vec4 before) {
    barrier();
    row_sums[row] = own;
    barrier();
    vec4 sum = before = vec4(0);
    for (uint other = 0; other < TABLE_SIDE; other++) {
        if (other == row) before = sum;
        sum += row_sums[other];
    }
    return sum;
}

float hypotenuse(float a, float b) {
    float larger = max(max(a, b), 1e-36);
    return larger * length(vec2(a, b) / larger);
}

uint entries_in(uint table) {
    if (table == LAMP_TABLE) return scene.lamp_clusters;
    if (table == PUNCTUAL_TABLE) return scene.punctual_clusters;
    return table == BOUNCE_TABLE || (LIGHT_KINDS & LIGHT_ENVIRONMENT) != 0 ? TABLE_ENTRIES : 0;
}

// The entries of this invocation's row.
uvec2 own_entries(uint table) {
    return min(uvec2(row, row + 1) * TABLE_SIDE, entries_in(table));
}

// `of_mean` and `of_tally` are the factors that make a new mean from an old one and a tally. Returns the sum of the means.
float update_means(uint table, float of_mean, float of_tally) {
    uvec2 entries = first_entry(cell, table) + own_entries(table);
    float sum = 0.0;
    for (uint at = entries.x; at < entries.y; at++) {
        float mean = of_mean * guide.means[at] + of_tally * float(guide.tallies[at]);
        guide.means[at] = mean;
        guide.tallies[at] = 0;
        sum += mean;
    }
    vec4 unused;
    return sum_over_rows(vec4(sum), unused).x;
}

// The three ways to weigh an entry: by what has been learned, by a cluster's unshadowed light, and by its nearness alone.
const uint LEARNED = 0, UNSHADOWED = 1, NEAR = 2;
// And with them, the square of the first.
const uint SQUARED = 3;

vec4 weights_of_entry(uint table, uint entry, float total, Notebook notebook) {
    vec4 weights = vec4(1);
    weights[LEARNED] = total > 0.0 ? guide.means[first_entry(cell, table) + entry] / total : 0.0;
    weights[SQUARED] = weights[LEARNED] * weights[LEARNED];
    if (table == LAMP_TABLE || table == PUNCTUAL_TABLE) {
        float step = scene.guide_side / float(1 << LEVELS), half_side = 0.5 * float(1 << (LEVELS - notebook.level));
        vec3 centre = scene.guide_corner + step * (vec3(notebook.corner) + half_side);
        LightTree tree = table == LAMP_TABLE ? scene.lamp_tree : scene.punctual_tree;
        LightNode cluster = tree.at[1 + entry];
        weights[NEAR] = max(nearness(cluster, centre, sqrt(3.0) * step * half_side), 1e-36);
        weights[UNSHADOWED] = max(cluster.power * weights[NEAR], 1e-36);
    }
    return weights;
}

// Returns how uneven the table is beyond doubt: 1 if all entries have the same, and their number if one has it all.
float make_table(uint table, float total, Notebook notebook) {
    uvec2 entries = own_entries(table);
    vec4 sum = vec4(0), so_far;
    for (uint entry = entries.x; entry < entries.y; entry++) sum += weights_of_entry(table, entry, total, notebook);
    sum = sum_over_rows(sum, so_far);

    // Few notes look uneven by chance. A table is trusted as far as its unevenness exceeds that (a Wiener filter).
    float count = float(max(entries_in(table), 1)), error = min(notebook.errors[table] / max(total, 1e-36), 1.0);
    float signal = sum[SQUARED] - (table == SKY_TABLE || table == BOUNCE_TABLE ? 1.0 / count : 0.0);
    float trust = total > 0.0 ? max(1.0 - error * error / max(signal, 1e-9), 0.0) : 0.0;
    float doubt = max(1.0 - trust, LEAST_DOUBT);
    for (uint entry = entries.x; entry < entries.y; entry++) {
        so_far += weights_of_entry(table, entry, total, notebook);
        vec4 shares = so_far / max(sum, 1e-36);
        float unlearned = mix(0.5 * (shares[UNSHADOWED] + shares[NEAR]), float(entry + 1) / count, EVEN_SHARE);
        guide.cdfs[table_start(cell, table) + entry + 1] = entry + 1 == entries_in(table) ? 1.0 : mix(shares[LEARNED], unlearned, doubt);
    }
    return 1.0 + signal * count * trust * trust;
}

// `light` and `unevenness` are those of the four tables.
Cell decide(vec4 light, vec4 unevenness, float from_peaks, float bounced) {
    if (guide.is_plain != 0) unevenness = vec4(1);
    // Bounces find an open sky well enough.
    float from_openings = light[SKY_TABLE] * smoothstep(3.0, 6.0, unevenness[SKY_TABLE]);
    vec3 aimed = vec3(from_peaks + from_openings, light[LAMP_TABLE], light[PUNCTUAL_TABLE]);
    float whole = aimed.x + aimed.y + aimed.z + bounced;
    vec3 present = vec3(PEAKS, scene.lamp_clusters > 0, scene.punctual_clusters > 0);

    // A rare ray stands for many. The clamp would cut it, and on a glossy surface the sun's glint in it would be a firefly.
    vec3 least = present * (CLAMP ? vec3(1) : vec3(GLOSS ? 1.0 : LEAST_SHADOW_CHANCE, LEAST_LAMP_CHANCE, LEAST_SHADOW_CHANCE));

    Cell decided;
    vec3 shares = aimed / max(whole, 1e-36), chances = sqrt(shares / WORTH_EVERY_RAY * min(shares / NEGLIGIBLE, 1.0));
    decided.shadow_chances = whole > 0.0 ? clamp(chances, least, vec3(1)) : present;
    decided.opening_share = aimed.x > 0.0 ? min(from_openings / aimed.x, 0.9) : 0.0;
    // Steering spoils the even spread of a pixel's bounces. That costs too much where the light is even, or mostly open sky.
    float from_open_sky = (light[SKY_TABLE] - from_openings) / max(light[BOUNCE_TABLE], 1e-30);
    decided.steering = MOST_STEERING * smoothstep(1.1, 1.5, unevenness[BOUNCE_TABLE]) * (1.0 - smoothstep(0.2, 0.5, from_open_sky));
    decided.bounced = bounced;
    return decided;
}

// Roughly by how much the guide could lower a cell's noise, as a share of what would be left. Where it has not yet
// found the light, that may be any amount.
float promise_of(Cell decided, vec4 light, vec4 unevenness, Notebook notebook) {
    float lamps = light[LAMP_TABLE] + light[PUNCTUAL_TABLE];
    float whole = max(lamps + light[SKY_TABLE] + notebook.peak_mean + decided.bounced, 1e-36);
    float diffuse = light[BOUNCE_TABLE] / max(decided.bounced, 1e-36);
    float promise = decided.steering / MOST_STEERING * diffuse * (unevenness[BOUNCE_TABLE] - 1.0);
    promise += decided.opening_share > 0.0 ? light[SKY_TABLE] / whole * (unevenness[SKY_TABLE] - 1.0) : 0.0;
    promise += LIGHT_TREES ? GUESSED_PROMISE * lamps / whole : 0.0;
    float error = whole > 1e-36 ? notebook.errors[BOUNCE_TABLE] / whole : 1.0;
    return min(promise + GUESSED_PROMISE * min(error * error, 1.0), MOST_PROMISE);
}

void hand_down(uint child, uint octant, Notebook notebook, Cell decided) {
    for (uint table = 0; table < TABLES; table++) {
        uvec2 entries = own_entries(table);
        for (uint entry = entries.x; entry < entries.y; entry++) {
            guide.means[first_entry(child, table) + entry] = guide.means[first_entry(cell, table) + entry];
            guide.cdfs[table_start(child, table) + entry + 1] = guide.cdfs[table_start(cell, table) + entry + 1];
        }
    }
    if (row != 0) return;
    notebook.level++;
    notebook.corner += ((uvec3(octant) >> uvec3(0, 1, 2)) & 1) << (LEVELS - notebook.level);
    notebook.weight = min(notebook.weight, INHERITED_VISITS);
    guide.notebooks[child] = notebook;
    guide.cells[child] = decided;
    guide.children[8 * cell + octant] = child;
}

void main() {
    if (cell >= ROOTS + guide.children_before) return;
    Notebook notebook = guide.notebooks[cell];
    float bounced = guide.cells[cell].bounced;
    // All the wanted cells are made or none, since which of them would fit depends on timing. Their indices do too, but
    // no result depends on those.
    bool has_room = ROOTS + guide.children_wanted <= MOST_CELLS;
    if (row < 8) {
        bool splits = has_room && guide.notebooks[cell].visits[row] >= visits_to_split(notebook.level);
        new_children[row] = splits ? ROOTS + atomicAdd(guide.children_made, 1) : 0;
    }
    // Every row has read the cell and its notebook by now, which the first one overwrites at the end.
    groupMemoryBarrier();
    barrier();
    float visits = 0.0, staying = 0.0;
    for (uint octant = 0; octant < 8; octant++) {
        visits += float(notebook.visits[octant]);
        if (new_children[octant] == 0) staying += float(notebook.visits[octant]);
        notebook.visits[octant] = 0;
    }

    // With no unit yet, a round could take no notes.
    float old_weight = MEMORY * notebook.weight;
    notebook.weight = notebook.unit > 0.0 ? old_weight + visits : 0.0;
    float of_mean = old_weight / max(notebook.weight, 1e-20), of_tally = notebook.unit / max(notebook.weight, 1.0);
    notebook.peak_mean = of_mean * notebook.peak_mean + of_tally * float(notebook.peak_tally);
    bounced = of_mean * bounced + of_tally * float(notebook.bounce_tally);
    vec4 light, unevenness;
    for (uint table = 0; table < TABLES; table++) {
        light[table] = update_means(table, of_mean, of_tally);
        float new_error = of_tally * USUAL_IN_A_TALLY * sqrt(float(notebook.square_tallies[table]));
        notebook.errors[table] = hypotenuse(of_mean * notebook.errors[table], new_error);
        notebook.square_tallies[table] = 0;
        unevenness[table] = make_table(table, light[table], notebook);
    }
    Cell decided = decide(light, unevenness, notebook.peak_mean, bounced);
    float usual = dot(light, vec4(1)) + notebook.peak_mean + bounced, brightest = uintBitsToFloat(notebook.brightest);
    notebook.unit = max(usual / USUAL_IN_A_TALLY, HEADROOM * brightest / MOST_IN_A_TALLY);
    notebook.brightest = notebook.peak_tally = notebook.bounce_tally = 0;

    for (uint octant = 0; octant < 8; octant++) {
        if (new_children[octant] != 0) hand_down(new_children[octant], octant, notebook, decided);
    }
    if (row != 0) return;
    atomicAdd(guide.visits, uint(round(visits / float(VISITS_A_UNIT))));
    atomicAdd(guide.promise, uint(round(visits / float(VISITS_A_UNIT) * promise_of(decided, light, unevenness, notebook))));
    // The means speak mostly of the octants that have just left.
    float share_staying = staying < visits ? staying / visits : 1.0;
    notebook.weight = min(notebook.weight, max(notebook.weight * share_staying * share_staying, INHERITED_VISITS));
    guide.notebooks[cell] = notebook;
    guide.cells[cell] = decided;
}
