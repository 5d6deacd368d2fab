// Walks the waiting shadow ray and then the path's own ray in one loop. A lane that is done with the first goes on to the
// second at once, where in separate loops it would wait for the subgroup's slowest each time.

// Adds what the shadow ray brings to the path's light. Returns the hit of the path's ray, if it has one.
Hit walk_jointly(Ray ray, bool has_ray) {
    Query own_query = query_of_path();
    bool is_in_the_clear = false, is_behind_glass = false, is_finished = false;
    Walk walk = begin_walk(ray, FAR, NO_TRIANGLE, own_query);
    walk.next = DONE;
    while (true) {
        if (walk.next == DONE) {
            if (walk.query.purpose == FOR_SHADOW) {
                is_in_the_clear = walk.search.hit.triangle == NONE;
                is_behind_glass = !is_in_the_clear && !ends_search(walk.query, walk.search.material);
            }
            is_finished = !shadow_waits && !has_ray;
            if (is_finished) break;
            // The path's own ray has the same fields, so that there is only one place where a walk begins.
            ShadowRay next = ShadowRay(ray, distance_to_floor(ray), path.start, own_query, AIR, vec3(0));
            if (shadow_waits) next = waiting_shadow;
            else has_ray = false;
            shadow_waits = false;
            walk = begin_walk(next.ray, next.t_max, next.start, next.query);
        }
        walk_on(walk);
    }
    if (!is_finished) traversal_cut_short = true;

    if (is_in_the_clear) path.light += light_in_the_clear(waiting_shadow);
    // Glass must be shaded, so these few are traced again by themselves.
    if (shadows_cross_glass() && is_behind_glass) path.light += trace_shadow(waiting_shadow);
    return end_search(walk.search);
}
