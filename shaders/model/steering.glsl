// Draws a bounce's direction: from the BSDF or, for a share of the diffuse ones, from where the guide has seen light come.

float steering_at(Place place, Bsdf bsdf) {
    return place.cell == NONE ? 0.0 : guide.cells[place.cell].steering * diffuse_chance(bsdf);
}

bool sample_bounce(Place place, Bsdf bsdf, vec2 u, float side_choice, out vec3 direction) {
    // One number makes this choice and goes on to the next, so that evenly spread numbers stay evenly spread.
    float steering = steering_at(place, bsdf);
    if (u.x >= steering) return sample_bsdf(bsdf, vec2(min((u.x - steering) / (1.0 - steering), 0.9999999), u.y), side_choice, direction);
    direction = draw_direction(place, BOUNCE_TABLE, vec2(u.x / steering, u.y));
    return true;
}

// `bsdf_density` is that of the BSDF alone.
float bounce_density(Place place, Bsdf bsdf, vec3 direction, float bsdf_density) {
    float steering = steering_at(place, bsdf);
    // A bounce that the BSDF could not have drawn ends its path, so it does not compete with shadow rays.
    return steering == 0.0 || bsdf_density <= 0.0 ? bsdf_density : mix(bsdf_density, density_in_table(place, BOUNCE_TABLE, direction), steering);
}
