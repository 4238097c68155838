#include "compute/plan.h"

/* exp(-r^2 / 2 sigma^2) by its series, because libm's last bit differs between systems. */
static double gaussian(double squared_radius, double sigma) {
    double x = squared_radius / (2 * sigma * sigma), term = 1, sum = 1;
    for (int n = 1; n < 50; n++) {
        term *= x / n;
        sum += term;
    }
    return 1 / sum;
}

void surf_tables_fill(surf_tables *tables) {
    *tables = (surf_tables){0};
    int count = 0;
    for (int j = -6; j <= 6; j++) {
        for (int i = -6; i <= 6; i++) {
            if (i * i + j * j > 36)
                continue;
            tables->wavelet_i[count] = (float)i;
            tables->wavelet_j[count] = (float)j;
            tables->wavelet_weight[count++] = (float)gaussian(i * i + j * j, 2.5);
        }
    }
    for (int row = 0; row < SURF_GRADIENTS; row++) {
        for (int column = 0; column < SURF_GRADIENTS; column++) {
            double squared_radius = (row - 9.5) * (row - 9.5) + (column - 9.5) * (column - 9.5);
            tables->gradient_weight[row][column] = (int32_t)rint(4096 * gaussian(squared_radius, 3.3));
        }
    }
}
