// Walks the waiting shadow rays and then the path's own ray in one loop. A lane that is done with one ray goes on to its
// next at once, where in separate loops it would wait for the subgroup's slowest each time.

// Adds what the shadow rays bring to the path's light. Returns the hit of the path's ray, if it has one.
Hit walk_jointly(Ray ray, bool has_ray) {
    Query own_query = query_of_path();
    uint shadows_left = waiting_shadow_count, in_the_clear = 0, behind_glass = 0;  // the last two have a bit for each
    bool is_finished = false;
    Walk walk = begin_walk(ray, FAR, NO_TRIANGLE, own_query);
    walk.next = DONE;
    while (true) {
        if (walk.next == DONE) {
            if (walk.query.purpose == FOR_SHADOW) {
                if (walk.search.hit.triangle == NONE) in_the_clear |= 1u << shadows_left;
                else if (!ends_search(walk.query, walk.search.material)) behind_glass |= 1u << shadows_left;
            }
            is_finished = shadows_left == 0 && !has_ray;
            if (is_finished) break;
            // The path's own ray has the same fields, so that there is only one place where a walk begins.
            ShadowRay next = ShadowRay(ray, distance_to_floor(ray), path.start, own_query, AIR, vec3(0));
            if (shadows_left > 0) next = waiting_shadows[shadow_slot(--shadows_left)];
            else has_ray = false;
            walk = begin_walk(next.ray, next.t_max, next.start, next.query);
        }
        walk_on(walk);
    }
    if (!is_finished) traversal_cut_short = true;

    for (; in_the_clear != 0; in_the_clear &= in_the_clear - 1) {
        path.light += light_in_the_clear(waiting_shadows[shadow_slot(findLSB(in_the_clear))]);
    }
    // Glass must be shaded, so these few are traced again by themselves.
    for (; shadows_cross_glass() && behind_glass != 0; behind_glass &= behind_glass - 1) {
        path.light += trace_shadow(waiting_shadows[shadow_slot(findLSB(behind_glass))]);
    }
    waiting_shadow_count = 0;
    return end_search(walk.search);
}
