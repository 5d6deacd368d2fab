// From a position on the picture, in pixels, to a ray.

layout(constant_id = 1) const bool PINHOLE = false;

struct Ray {
    vec3 origin;
    vec3 direction;
};

// Where in its pixel a sample goes through, from 0 to 1 each way.
vec2 jitter(uint index) {
    vec2 anywhere = random2();
    // The very first sample shows the hard edges that the others then smooth.
    return index == 0 ? vec2(0.5) : anywhere;
}

Ray camera_ray(vec2 position) {
    Ray ray = Ray(trace.eye, trace.corner + position.x * trace.right + position.y * trace.down);
    if (!PINHOLE && trace.orthographic != 0) {
        // Here the three vectors span the film itself, which is centred on the eye.
        ray = Ray(trace.eye + ray.direction, cross(normalize(trace.right), normalize(trace.down)));
    } else if (!PINHOLE && trace.lens_radius > 0.0) {
        // A thin lens: rays from all over its disc meet again on the plane of focus.
        vec2 u = random2();
        float radius = trace.lens_radius * sqrt(u.x), angle = 2.0 * PI * u.y - PI;
        vec3 offset = radius * (cos(angle) * normalize(trace.right) + sin(angle) * normalize(trace.down));
        ray = Ray(trace.eye + offset, ray.direction - offset / trace.focus_distance);
    }
    return Ray(ray.origin, normalize(ray.direction));
}
